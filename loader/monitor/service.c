// SPDX-License-Identifier: GPL-2.0-only
/* Re-executing, reloading and notifying systemd, for `xnat run`. */
#include "monitor/service.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "util/report.h"

/* The lock file's descriptor, and the binary. */
#define LOCK_VARIABLE "XNAT_RUN_LOCK"
#define PATH_VARIABLE "XNAT_RUN_PATH"
#define NOTIFY_VARIABLE "NOTIFY_SOCKET"
#define THIS_IMAGE "/proc/self/exe"

/* The arguments of `load`, from 0. */
static struct word argument_variable(size_t index)
{
	return word_printf("XNAT_RUN_ARG%zu", index);
}

static int set_argument(size_t index, const char *text)
{
	const struct word name = argument_variable(index);

	return text ? setenv(name.text, text, 1) : unsetenv(name.text);
}

static char *get_argument(size_t index)
{
	return getenv(argument_variable(index).text);
}

/* Parsing has reordered argv, but not the kernel's copy. */
static int keep_arguments(void)
{
	static const char *const with_value[] = { "-c", "--config", NULL };
	FILE *file CLEANUP(close_stream) = fopen("/proc/self/cmdline", "re");
	AUTO_FREE char *word = NULL;
	bool had_verb = false, is_value = true;
	size_t room = 0, count = 0;

	while (file && getdelim(&word, &room, '\0', file) > 0) {
		const bool is_verb = !had_verb && !is_value && *word != '-';

		if (set_argument(count++, is_verb ? "load" : word))
			return -1;
		had_verb |= is_verb;
		is_value = !is_value && is_one_of(word, with_value);
	}
	return had_verb ? set_argument(count, NULL) : -1;
}

int service_begin(int lock_fd)
{
	/* Not the file that this image came from: an upgrade unlinks that. */
	const char *path = (const char *)getauxval(AT_EXECFN);

	if (keep_arguments() || setenv(PATH_VARIABLE, path ?: THIS_IMAGE, 1) ||
	    setenv(LOCK_VARIABLE, word_printf("%d", lock_fd).text, 1))
		return fail_with(-errno, "cannot keep the command line");
	return 0;
}

static int inherited_lock(void)
{
	return (int)strtol(getenv(LOCK_VARIABLE) ?: "-1", NULL, 10);
}

/* A file that is cut short can be executed, and only then crash. */
static bool is_runnable(const char *path)
{
	const pid_t pid = fork();
	int status;

	if (!pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execl(path, "xnat", "--version", NULL);
		_exit(EXIT_FAILURE);
	}
	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

static int execute(char *const *arguments)
{
	const char *path = getenv(PATH_VARIABLE) ?: THIS_IMAGE;

	fflush(stdout);
	if (is_runnable(path))
		execv(path, arguments);
	warn("cannot execute %s; continuing with the running binary", path);
	execv(THIS_IMAGE, arguments);
	return fail_with(-errno, "cannot execute " THIS_IMAGE);
}

int service_execute(void)
{
	static char name[] = "xnat", verb[] = "monitor";

	/* Closing it would drop the locks. */
	fcntl(inherited_lock(), F_SETFD, 0);
	return execute((char *const[]){ name, verb, NULL });
}

bool service_is_inherited(void)
{
	return inherited_lock() >= 0;
}

/* The signals have been blocked since `run` took the lock, so none is lost. */
int service_resume(int *lock_fd, int *signal_fd)
{
	const sigset_t set = ending_signals();

	*lock_fd = inherited_lock();
	*signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (*signal_fd < 0 || fcntl(*lock_fd, F_SETFD, FD_CLOEXEC))
		return fail_with(-errno,
				 "cannot start the monitor for 'xnat run'");
	return 0;
}

static int notify(const char *path, const char *message)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t length = strlen(path);

	if (length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	SET_TEXT(address.sun_path, path);
	if (*path == '@')
		*address.sun_path = '\0';
	if (fd < 0 ||
	    sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + length) < 0)
		return -errno;
	return 0;
}

void service_notify_ready(void)
{
	const char *path = getenv(NOTIFY_VARIABLE);
	const int error = path && *path ? notify(path, "READY=1") : 0;

	if (error)
		warn("cannot tell the supervisor at %s: %s", path,
		     strerror(-error));
	unsetenv(NOTIFY_VARIABLE);
}

int service_next_signal(int signal_fd)
{
	struct signalfd_siginfo info;

	if (signal_fd < 0 ||
	    read(signal_fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	return (int)info.ssi_signo;
}

static void exec_load(void)
{
	size_t count = 0;
	char **arguments;

	while (get_argument(count))
		count++;
	arguments = calloc(count + 1, sizeof(*arguments));
	for (size_t i = 0; arguments && i < count; i++)
		arguments[i] = get_argument(i);
	unsetenv(LOCK_VARIABLE);
	if (arguments)
		execute(arguments);
	_exit(EXIT_FAILURE);
}

/* In a process of its own, a bad file or a lack of memory cannot end this one. */
void service_reload(void)
{
	const pid_t pid = fork();
	int status = 0;

	if (!pid)
		exec_load();
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		report_error("cannot load again: %s", strerror(errno));
	else if (WIFSIGNALED(status))
		report_error("the new load was killed by signal %d",
			     WTERMSIG(status));
	else if (WEXITSTATUS(status))
		warn("the reload failed; the old settings remain in use");
}
