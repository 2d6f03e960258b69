// SPDX-License-Identifier: GPL-2.0-only
#include "snapshot/writer.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>

#include "util/report.h"

static int cannot_write(const struct target *target, int error)
{
	return fail_with(error, "cannot write %s", target->stream.name);
}

static int open_standard(struct target *target)
{
	if (isatty(STDOUT_FILENO))
		return fail(
			-EINVAL,
			"saved flows are binary, and standard output is a terminal; give a file, or a pipe");
	target->stream.file = stdout;
	target->stream.name = "standard output";
	return 0;
}

/* Renaming would replace a device or a link itself, and not write to it. */
static int check_replaceable(const struct target *target, const char *path)
{
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT && *path ? 0
						: cannot_write(target, -errno);
	if (S_ISREG(status.st_mode))
		return 0;
	if (S_ISDIR(status.st_mode))
		return cannot_write(target, -EISDIR);
	return fail(-EINVAL,
		    "%s is %s; name a file, or '-' for standard output", path,
		    S_ISLNK(status.st_mode) ? "a symbolic link"
					    : "not a regular file");
}

/* So that no draft is left behind. */
static void hold_interrupts(void)
{
	const sigset_t set = ending_signals();

	sigprocmask(SIG_BLOCK, &set, NULL);
}

static int open_draft(struct target *target, const char *path)
{
	char name[PATH_MAX];
	int fd;

	SET_TEXT(name, path);
	SET_TEXT(target->directory, dirname(name));
	if (snprintf(name, sizeof(name), "%s/.xnat-XXXXXX",
		     target->directory) >= (int)sizeof(name))
		return cannot_write(target, -ENAMETOOLONG);
	hold_interrupts();
	fd = mkstemp(name);
	if (fd < 0)
		return cannot_write(target, -errno);
	SET_TEXT(target->draft, name);
	target->stream.file = fdopen(fd, "w");
	if (target->stream.file)
		return 0;
	close(fd);
	return fail(-ENOMEM, "out of memory");
}

int target_open(struct target *target, const char *path)
{
	/* The write then fails, with a cause to report. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (strcmp(path, "-") == 0)
		return open_standard(target);
	target->stream.name = path;
	return check_replaceable(target, path) ?: open_draft(target, path);
}

/* Some file systems cannot sync a directory. */
static int sync_directory(const struct target *target)
{
	AUTO_CLOSE int fd =
		open(target->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && (!fsync(fd) || errno == EINVAL))
		return 0;
	return fail_with(-errno, "%s is written, but may not outlast a crash",
			 target->stream.name);
}

int target_commit(struct target *target)
{
	FILE *file = target->stream.file;

	if (!*target->draft)
		return 0;
	if (fflush(file) || fsync(fileno(file)) ||
	    rename(target->draft, target->stream.name))
		return cannot_write(target, -errno);
	*target->draft = '\0';
	return sync_directory(target);
}

void target_close(struct target *target)
{
	if (target->stream.file && target->stream.file != stdout)
		fclose(target->stream.file);
	if (*target->draft)
		unlink(target->draft);
}
