// SPDX-License-Identifier: GPL-2.0-only
/* Forking the monitor, and killing it. */
#include "apply/spawn.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "state/lock.h"
#include "util/report.h"

#define STOP_POLL_US 2000
#define STOP_POLLS 1000

/* It changes things only under the lock, which we hold, so it is safe to kill. */
void monitor_stop(int lock_fd)
{
	const pid_t pid = lock_monitor_pid(lock_fd);

	if (pid <= 0 || lock_has_service(lock_fd) || kill(pid, SIGKILL))
		return;
	for (int i = 0; i < STOP_POLLS && lock_monitor_pid(lock_fd); i++)
		usleep(STOP_POLL_US);
}

/* A fresh image holds none of the memory that loading the programs took. */
static void exec_monitor(int ready_fd)
{
	const int null = open("/dev/null", O_RDWR);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(ready_fd, STDOUT_FILENO);
	fcntl(STDOUT_FILENO, F_SETFD, 0);
	dup2(null, STDIN_FILENO);
	dup2(null, STDERR_FILENO);
	syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
	if (!chdir("/"))
		execl("/proc/self/exe", "xnat", "monitor", NULL);
	_exit(EXIT_FAILURE);
}

/* The monitor writes a line once it listens, so no change can slip by. */
static int monitor_start(void)
{
	int ends[2];
	AUTO_CLOSE int ready_fd = -1;
	char line;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	ready_fd = ends[0];
	pid = fork();
	if (!pid)
		exec_monitor(ends[1]);
	close(ends[1]);
	if (pid < 0)
		return -EAGAIN;
	if (read(ready_fd, &line, 1) == 1)
		return 0;
	waitpid(pid, NULL, 0);
	return -ECHILD;
}

void monitor_restart(int lock_fd)
{
	monitor_stop(lock_fd);
	/*
	 * A monitor that survives, or that a killed load was starting, sees the
	 * new serial.
	 */
	if (!lock_is_service() && !lock_monitor_pid(lock_fd) &&
	    monitor_start() && !lock_monitor_pid(lock_fd))
		warn("cannot start the monitor, so xnat will not notice when an address or link changes; run 'xnat monitor' to see why");
}
