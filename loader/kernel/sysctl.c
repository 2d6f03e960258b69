// SPDX-License-Identifier: GPL-2.0-only
/* Reading and writing files under /proc/sys/net. */
#include "kernel/sysctl.h"

#include <fcntl.h>

static int sysctl_open(const char *path, int flags)
{
	const struct word full = word_printf("/proc/sys/net/%s", path);
	const int fd = open(full.text, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int sysctl_read(const char *path, int32_t *value)
{
	AUTO_CLOSE int fd = sysctl_open(path, O_RDONLY);
	char text[16] = "";

	if (fd < 0)
		return fd;
	if (read(fd, text, sizeof(text) - 1) < 0)
		return -errno;
	*value = (int32_t)strtol(text, NULL, 10);
	return 0;
}

int sysctl_write(const char *path, int32_t value)
{
	AUTO_CLOSE int fd = sysctl_open(path, O_WRONLY);

	if (fd < 0)
		return fd;
	return dprintf(fd, "%d\n", value) < 0 ? -errno : 0;
}

void sysctl_ipv4_path(char path[SYSCTL_PATH_SIZE], const char *dev,
		      const char *name)
{
	snprintf(path, SYSCTL_PATH_SIZE, "ipv4/conf/%s/%s", dev, name);
}

int32_t sysctl_ipv4(const char *dev, const char *name)
{
	char path[SYSCTL_PATH_SIZE];
	int32_t value = 0;

	sysctl_ipv4_path(path, dev, name);
	sysctl_read(path, &value);
	return value;
}
