// SPDX-License-Identifier: GPL-2.0-only
/* Creating, installing and reading back the map of the rules. */
#include "datapath/rule_map.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

#include "util/report.h"

int rule_map_create(int *fd, const struct settings *settings, uint32_t since)
{
	LIBBPF_OPTS(bpf_map_create_opts, options,
		    .map_flags = XNAT_RULE_INDEX_FLAGS);
	struct rule_index index CLEANUP(rule_index_free);
	const int error = rule_index_build(&index, settings, since);
	const size_t size = index.count * sizeof(*index.items);
	void *entries;

	close_fd(fd);
	if (error || !index.items)
		return error;
	*fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "xnat_rule_index",
			     sizeof(uint32_t), sizeof(*index.items),
			     (uint32_t)index.count, &options);
	if (*fd < 0)
		return fail_with(*fd, "cannot create the map of the rules");
	entries = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	if (entries == MAP_FAILED)
		return fail_with(-errno, "cannot fill the map of the rules");
	memcpy(entries, index.items, size);
	munmap(entries, size);
	return 0;
}

static uint32_t installed_id(const struct maps *maps, uint32_t key)
{
	uint32_t id = 0;

	map_read(maps, MAP_RULES, key, &id);
	return id;
}

/* The kernel waits until no program uses the map that is replaced. */
int rule_map_install(const struct maps *maps, uint32_t key, int fd)
{
	int error;

	if (installed_id(maps, key) == map_id(fd))
		return 0;
	if (fd >= 0)
		return map_write(maps, MAP_RULES, key, &fd);
	error = bpf_map_delete_elem(maps->fd[MAP_RULES], &key);
	return error ? fail_with(error, "cannot remove the rules") : 0;
}

int rule_map_open(const struct maps *maps, uint32_t id)
{
	return installed_id(maps, XNAT_RULES_STAGED) == id ||
			       installed_id(maps, XNAT_RULES_IN_FORCE) == id
		       ? bpf_map_get_fd_by_id(id)
		       : -ENOENT;
}

int rule_view_open(struct rule_view *view, int fd)
{
	const size_t size = map_size(fd) * sizeof(*view->entries);
	const void *entries =
		fd < 0 ? NULL : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	*view = (struct rule_view){ entries == MAP_FAILED ? NULL : entries,
				    size };
	return entries == MAP_FAILED
		       ? fail_with(-errno, "cannot read the rules")
		       : 0;
}

void rule_view_close(struct rule_view *view)
{
	if (view->entries)
		munmap((void *)view->entries, view->size);
	view->entries = NULL;
}

int rule_map_read(int fd, struct settings *settings, uint32_t now)
{
	struct rule_view view CLEANUP(rule_view_close);
	const int error = rule_view_open(&view, fd);
	const union xnat_rule_entry *entries = view.entries;
	int expired = 0;

	if (!entries)
		return error;
	for (uint32_t at = XNAT_FIRST_RULE;
	     at < XNAT_FIRST_RULE + MIN(entries->header.rules.count, MAX_RULES);
	     at++) {
		const uint32_t deadline = entries[at].deadline;
		struct rule rule = { entries[at].rule,
				     deadline ? deadline - now : 0 };

		rule.match.expires = 0;
		if (deadline && deadline <= now)
			expired += deadline < now;
		else if (rule.match.origin != XNAT_DEFAULT_HOST)
			settings->rules[settings->rule_count++] = rule;
	}
	return expired;
}
