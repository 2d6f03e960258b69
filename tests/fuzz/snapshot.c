// SPDX-License-Identifier: GPL-2.0-only
/*
 * A libFuzzer target for the file of saved flows. Any bytes are refused with one
 * message, or give flows that are safe to restore and are saved as the same bytes.
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <zlib.h>

#include <xnat/config.h>

#include "fuzz.h"
#include "snapshot/reader.h"
#include "util/report.h"

struct copy {
	struct saved_stream stream;
	const struct saved_head *head;
};

static unsigned int messages;
static char last_message[512];

/* In the place of the loader's, which would print each refusal. */
void report(int priority, const char *format, ...)
{
	va_list arguments;

	(void)priority;
	va_start(arguments, format);
	vsnprintf(last_message, sizeof(last_message), format, arguments);
	va_end(arguments);
	messages++;
}

/* Restoring uses these fields as indexes. */
static void check_indexes(const struct xnat_flow *flow,
			  const struct saved_head *head)
{
	require(flow->timer < ARRAY_SIZE((struct xnat_config){}.lifetime),
		"a flow's timer has a lifetime", "");
	for (int side = 0; side < XNAT_SIDES; side++)
		require(flow->end[side].ifindex <= head->interfaces.count ||
				flow->end[side].ifindex == SAVED_GONE,
			"a flow's interfaces are in the file", "");
}

static int copy_flow(struct saved_flow *saved, void *ctx)
{
	struct copy *copy = ctx;

	check_indexes(&saved->flow, copy->head);
	return saved_write_flow(&copy->stream, saved);
}

static void check_round_trip(struct snapshot_reader *reader,
			     const uint8_t *data, size_t size)
{
	AUTO_FREE char *written = NULL;
	size_t length = 0;
	struct copy copy = {
		.stream = { .file = open_memstream(&written, &length),
			    .name = "the copy" },
		.head = &reader->head,
	};
	const int error = saved_write_head(&copy.stream, copy.head)
				  ?: reader_walk(reader, copy_flow, &copy)
				  ?: saved_write_end(&copy.stream);

	fclose(copy.stream.file);
	require(!error, "an accepted file can be read again", last_message);
	require(length == size && memcmp(written, data, size) == 0,
		"its flows are saved as the same bytes", "");
}

/* `fd` gives the bytes of `data`. */
static bool is_accepted(int fd, const uint8_t *data, size_t size)
{
	struct snapshot_reader reader CLEANUP(reader_close) = {};
	const struct word path = word_printf("/proc/self/fd/%d", fd);
	int error;

	messages = 0;
	error = reader_open(&reader, path.text);
	require(!error || error == -EBADMSG || error == -EPROTO,
		"a refusal blames the file", last_message);
	require(messages == (error != 0),
		"only a refusal has a message, and one", last_message);
	if (!error)
		check_round_trip(&reader, data, size);
	return !error;
}

static bool is_accepted_from_file(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("flows", 0);

	require(write(fd, data, size) == (ssize_t)size,
		"a file takes the input", "");
	return is_accepted(fd, data, size);
}

static bool is_accepted_from_pipe(const uint8_t *data, size_t size)
{
	int ends[2];
	bool accepted;

	require(!pipe2(ends, O_NONBLOCK) &&
			write(ends[1], data, size) == (ssize_t)size,
		"a pipe takes the input", "");
	close(ends[1]);
	accepted = is_accepted(ends[0], data, size);
	close(ends[0]);
	return accepted;
}

static void check_mended(const uint8_t *data, const uint8_t *mended,
			 size_t size)
{
	if (!is_accepted_from_file(mended, size))
		return;
	require(size > PIPE_BUF || is_accepted_from_pipe(mended, size),
		"a pipe is read as a file is", last_message);
	require(is_accepted_from_file(data, size) ==
			(memcmp(data, mended, size) == 0),
		"only the right checksum is accepted", "");
}

/* Hardly any mutation would get past the checksum, so each input is given its own. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *mended;
	__be32 crc;

	if (size < sizeof(crc)) {
		require(!is_accepted_from_file(data, size),
			"a file with no checksum is refused", "");
		return 0;
	}
	crc = htonl((uint32_t)crc32_z(0, data, size - sizeof(crc)));
	mended = malloc(size);
	memcpy(mempcpy(mended, data, size - sizeof(crc)), &crc, sizeof(crc));
	check_mended(data, mended, size);
	free(mended);
	return 0;
}
