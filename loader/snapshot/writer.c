// SPDX-License-Identifier: GPL-2.0-only
/* Writing to a temporary file, and renaming it into place. */
#include "snapshot/writer.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "util/report.h"

static int cannot_write(const struct snapshot_writer *writer, int error)
{
	return fail_with(error, "cannot write %s", writer->stream.name);
}

static int open_standard(struct snapshot_writer *writer)
{
	if (isatty(STDOUT_FILENO))
		return fail(
			-EINVAL,
			"saved flows are binary, and standard output is a terminal; give a file, or a pipe");
	writer->stream.file = stdout;
	writer->stream.name = "standard output";
	return 0;
}

/* Renaming would replace a device or a link itself, and not write to it. */
static int check_replaceable(const struct snapshot_writer *writer,
			     const char *path)
{
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT && *path ? 0
						: cannot_write(writer, -errno);
	if (S_ISREG(status.st_mode))
		return 0;
	if (S_ISDIR(status.st_mode))
		return cannot_write(writer, -EISDIR);
	return fail(-EINVAL,
		    "%s is %s; name a file, or '-' for standard output", path,
		    S_ISLNK(status.st_mode) ? "a symbolic link"
					    : "not a regular file");
}

static int open_temporary(struct snapshot_writer *writer, const char *path)
{
	char name[PATH_MAX];
	int fd;

	SET_TEXT(name, path);
	SET_TEXT(writer->directory, dirname(name));
	if (snprintf(name, sizeof(name), "%s/.xnat-XXXXXX",
		     writer->directory) >= (int)sizeof(name))
		return cannot_write(writer, -ENAMETOOLONG);
	/* So that no temporary file is left behind. */
	block_interrupts();
	fd = mkstemp(name);
	if (fd < 0)
		return cannot_write(writer, -errno);
	SET_TEXT(writer->temporary, name);
	writer->stream.file = fdopen(fd, "w");
	if (writer->stream.file)
		return 0;
	close(fd);
	return fail(-ENOMEM, "out of memory");
}

int writer_open(struct snapshot_writer *writer, const char *path)
{
	/* The write then fails, with a cause to report. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (strcmp(path, "-") == 0)
		return open_standard(writer);
	writer->stream.name = path;
	return check_replaceable(writer, path) ?: open_temporary(writer, path);
}

/* Some file systems cannot sync a directory. */
static int sync_directory(const struct snapshot_writer *writer)
{
	AUTO_CLOSE int fd =
		open(writer->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && (!fsync(fd) || errno == EINVAL))
		return 0;
	return fail_with(-errno, "%s is written, but may not outlast a crash",
			 writer->stream.name);
}

int writer_commit(struct snapshot_writer *writer)
{
	FILE *file = writer->stream.file;

	if (!*writer->temporary)
		return 0;
	if (fflush(file) || fsync(fileno(file)) ||
	    rename(writer->temporary, writer->stream.name))
		return cannot_write(writer, -errno);
	*writer->temporary = '\0';
	return sync_directory(writer);
}

void writer_close(struct snapshot_writer *writer)
{
	if (writer->stream.file && writer->stream.file != stdout)
		fclose(writer->stream.file);
	if (*writer->temporary)
		unlink(writer->temporary);
}
