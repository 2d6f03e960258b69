// SPDX-License-Identifier: GPL-2.0-only
/* Appending to the undo log, and reading back a killed command's. */
#include "state/undo_log.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <asm/socket.h> /* musl lacks SO_NETNS_COOKIE */

#include "state/lock.h"

/* Other releases read this file name and format. */
#define LOG_SUFFIX "ledger"

/* Zero fields are unused. */
struct entry {
	uint64_t cookie;
	uint32_t ifindex;
	uint8_t changes;
	uint8_t intent;
	uint16_t pad;
	struct xnat_sysctl sysctl;
};
XNAT_ASSERT_SIZE(struct entry, 80);

static int log_fd = -1;

/* A later namespace may reuse the inode, and so the file, but never the cookie. */
static uint64_t namespace_cookie(void)
{
	static uint64_t cookie;
	socklen_t size = sizeof(cookie);
	AUTO_CLOSE int fd =
		cookie ? -1 : socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd >= 0)
		getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size);
	return cookie;
}

static int open_log(int flags)
{
	return open(run_path_of(LOG_SUFFIX).text, flags | O_CLOEXEC, 0600);
}

static bool read_entry(int fd, struct entry *entry)
{
	while (fd >= 0 && read(fd, entry, sizeof(*entry)) == sizeof(*entry))
		if (entry->cookie == namespace_cookie())
			return true;
	return false;
}

static void append(struct entry entry)
{
	if (log_fd < 0)
		return;
	entry.cookie = namespace_cookie();
	if (write(log_fd, &entry, sizeof(entry)) != sizeof(entry))
		close_fd(&log_fd);
}

enum intent undo_log_intent(void)
{
	AUTO_CLOSE int fd = open_log(O_RDONLY);
	enum intent intent = INTENT_NONE;
	struct entry entry;

	while (read_entry(fd, &entry))
		intent = entry.intent ?: intent;
	return intent;
}

static void merge_sysctl(struct xnat_instance *record,
			 const struct xnat_sysctl *saved)
{
	for (uint32_t i = 0; i < record->sysctl_count; i++)
		if (memcmp(&record->sysctls[i], saved, sizeof(*saved)) == 0)
			return;
	if (record->sysctl_count < XNAT_MAX_SYSCTLS)
		record->sysctls[record->sysctl_count++] = *saved;
}

int undo_log_merge(struct instance *instance)
{
	AUTO_CLOSE int fd = open_log(O_RDONLY);
	struct entry entry;
	int error = 0;

	instance->interrupted = false;
	while (!error && read_entry(fd, &entry)) {
		/* The kill may have come while the interface list was being written. */
		if (!instance->interrupted)
			iflist_sort(&instance->iflist);
		instance->interrupted = true;
		if (*entry.sysctl.path)
			merge_sysctl(&instance->record, &entry.sysctl);
		if (entry.ifindex)
			error = iflist_add_changes(&instance->iflist,
						   entry.ifindex,
						   entry.changes);
	}
	return error;
}

void undo_log_begin(enum intent intent, const struct iflist *iflist)
{
	log_fd = open_log(O_WRONLY | O_CREAT | O_APPEND);
	append((struct entry){ .intent = intent });
	for_each_item(iface, *iflist)
		undo_log_device(iface->ifindex, iface->changes);
}

void undo_log_device(uint32_t ifindex, uint8_t changes)
{
	if (ifindex && changes)
		append((struct entry){ .ifindex = ifindex,
				       .changes = changes });
}

void undo_log_sysctl(const struct xnat_sysctl *saved)
{
	append((struct entry){ .sysctl = *saved });
}

void undo_log_end(bool settled)
{
	close_fd(&log_fd);
	if (settled)
		unlink(run_path_of(LOG_SUFFIX).text);
}
