// SPDX-License-Identifier: GPL-2.0-only
#include "instance/lock.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "kernel/privilege.h"
#include "report.h"

#define LOCK_DIRECTORY "/run/xnat"

/* The byte that each lock covers. */
enum {
	TURN,
	MONITOR
};

uintmax_t namespace_id(void)
{
	struct stat status;

	return stat("/proc/self/ns/net", &status) ? 0 : status.st_ino;
}

static const char *lock_path(void)
{
	static char path[64];

	snprintf(path, sizeof(path), LOCK_DIRECTORY "/net-%ju.lock",
		 namespace_id());
	return path;
}

static int lock_open(void)
{
	int fd;

	/* Whichever of these matters fails again below, with its cause. */
	mkdir("/run", 0755);
	mkdir(LOCK_DIRECTORY, 0700);
	fd = open(lock_path(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? fail_with(-errno, "cannot open the lock file %s",
				  lock_path())
		      : fd;
}

static int lock_byte(int fd, int command, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (fcntl(fd, command, &lock))
		return fail_with(-errno, "cannot lock %s", lock_path());
	return 0;
}

int lock_take_turn(int fd)
{
	return lock_byte(fd, F_SETLKW, F_WRLCK, TURN);
}

void lock_end_turn(int fd)
{
	lock_byte(fd, F_SETLK, F_UNLCK, TURN);
}

static int lock_acquire(void)
{
	for (;;) {
		const int fd = lock_open();
		const int error = fd < 0 ? fd : lock_take_turn(fd);
		struct stat status;

		/* The process that had the turn may have removed the file. */
		if (!error && (fstat(fd, &status) || status.st_nlink))
			return fd;
		if (fd >= 0)
			close(fd);
		if (error)
			return error;
	}
}

void lock_remove(void)
{
	unlink(lock_path());
}

int lock_as_monitor(void)
{
	const int fd = lock_open();
	const int error =
		fd < 0 ? fd : lock_byte(fd, F_SETLK, F_WRLCK, MONITOR);

	if (error && fd >= 0)
		close(fd);
	return error ? error : fd;
}

pid_t lock_monitor_pid(int fd)
{
	struct flock lock = { .l_type = F_WRLCK,
			      .l_start = MONITOR,
			      .l_len = 1 };

	if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

pid_t lock_peek_monitor_pid(void)
{
	AUTO_CLOSE int fd = open(lock_path(), O_RDONLY | O_CLOEXEC);

	return fd < 0 ? 0 : lock_monitor_pid(fd);
}

static void block_signals(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&set, signals[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

int lock_for_change(void)
{
	const int error = privilege_check();
	const int fd = error ? error : lock_acquire();

	if (fd >= 0)
		block_signals();
	return fd;
}
