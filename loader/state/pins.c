// SPDX-License-Identifier: GPL-2.0-only
/* Pinning and unpinning the maps. */
#include "state/pins.h"

#include <sys/stat.h>
#include <sys/vfs.h>

#include <bpf/bpf.h>
#include <linux/magic.h>

#include <xnat/instance.h>

#include "state/lock.h"

#define BPFFS "/sys/fs/bpf"
#define PIN_DIRECTORY BPFFS "/xnat"

static struct word pin_path(const char *directory, enum map map)
{
	return word_printf("%s/%s", directory, map_descs[map].name);
}

/* For when another namespace's instance has the directory itself. */
static struct word own_directory(void)
{
	return word_printf(PIN_DIRECTORY "/net-%ju", namespace_id());
}

static bool has_pins_of(const char *directory, const struct maps *maps)
{
	AUTO_CLOSE int fd = bpf_obj_get(pin_path(directory, MAP_INSTANCE).text);

	return fd >= 0 && map_id(fd) == map_id(maps->fd[MAP_INSTANCE]);
}

/* Pins outlive a namespace that is deleted with xnat loaded. Programs do not. */
static bool is_in_use(const char *directory)
{
	AUTO_CLOSE int fd = bpf_obj_get(pin_path(directory, MAP_INSTANCE).text);
	struct xnat_instance record;
	struct program_info program;
	const uint32_t key = 0;

	if (fd < 0)
		return false;
	return map_info(fd).value_size != sizeof(record) ||
	       bpf_map_lookup_elem(fd, &key, &record) ||
	       !program_info_by_id(record.egress_id, &program);
}

/* xnat_instance identifies the pins' owner, so it is pinned first and removed last. */
static enum map nth_pin(int index)
{
	return (MAP_INSTANCE + index) % MAP_COUNT;
}

static void unpin(const char *directory)
{
	for (int i = MAP_COUNT - 1; i >= 0; i--)
		unlink(pin_path(directory, nth_pin(i)).text);
	rmdir(directory);
}

void pins_remove(const struct maps *maps)
{
	unpin(own_directory().text);
	if (has_pins_of(PIN_DIRECTORY, maps))
		unpin(PIN_DIRECTORY);
	rmdir(PIN_DIRECTORY);
}

void pins_add(const struct maps *maps)
{
	const struct word own = own_directory();
	const char *directory = own.text;
	struct statfs mounted;

	if (statfs(BPFFS, &mounted) || (uint32_t)mounted.f_type != BPF_FS_MAGIC)
		return;
	pins_remove(maps);
	if (!is_in_use(PIN_DIRECTORY)) {
		unpin(PIN_DIRECTORY);
		directory = PIN_DIRECTORY;
	}
	mkdir(PIN_DIRECTORY, 0700);
	mkdir(directory, 0700);
	for (int i = 0; i < MAP_COUNT; i++)
		bpf_obj_pin(maps->fd[nth_pin(i)],
			    pin_path(directory, nth_pin(i)).text);
}
