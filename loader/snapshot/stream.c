// SPDX-License-Identifier: GPL-2.0-only
/* The file's framing: magic number, version, records and checksum. */
#include "snapshot/stream.h"

#include <zlib.h>

#include "snapshot/bytes.h"
#include "snapshot/validate.h"
#include "util/report.h"

/* Stands where another flow would begin. */
#define END_MARK 0

/* A channel that strips the high bit or changes line ends spoils it at once. */
static const uint8_t magic[] = { 0x89, 'x', 'n', 'a', 't', '\r', '\n', 0 };

static void add_to_crc(struct saved_stream *stream, const uint8_t *bytes,
		       size_t size)
{
	stream->crc = (uint32_t)crc32_z(stream->crc, bytes, size);
}

/* A stream remembers a failed write, so one check serves for several. */
static int check_writes(const struct saved_stream *stream)
{
	return ferror(stream->file)
		       ? fail_with(-errno, "cannot write %s", stream->name)
		       : 0;
}

static void write_bytes(struct saved_stream *stream, const uint8_t *bytes,
			size_t size)
{
	add_to_crc(stream, bytes, size);
	fwrite(bytes, 1, size, stream->file);
}

static void write_number(struct saved_stream *stream, uint32_t number,
			 size_t size)
{
	uint8_t bytes[sizeof(number)], *at = bytes;

	pack(&at, number, size);
	write_bytes(stream, bytes, size);
}

int saved_write_head(struct saved_stream *stream, const struct saved_head *head)
{
	uint8_t bytes[MAX(SAVED_HEAD_SIZE, SAVED_INTERFACE_SIZE)];

	if (head->interfaces.count > SAVED_MAX_INTERFACES)
		return fail(-E2BIG,
			    "cannot save the flows of over %d interfaces",
			    SAVED_MAX_INTERFACES);
	write_bytes(stream, magic, sizeof(magic));
	write_number(stream, SAVED_VERSION, 2);
	saved_head_pack(bytes, head);
	write_bytes(stream, bytes, SAVED_HEAD_SIZE);
	for_each_item(interface, head->interfaces) {
		saved_interface_pack(bytes, interface);
		write_bytes(stream, bytes, SAVED_INTERFACE_SIZE);
	}
	return check_writes(stream);
}

int saved_write_flow(struct saved_stream *stream,
		     const struct saved_flow *saved)
{
	uint8_t bytes[SAVED_FLOW6_SIZE];

	saved_flow_pack(bytes, saved);
	stream->flows++;
	write_bytes(stream, bytes, saved_flow_size(*bytes));
	return check_writes(stream);
}

int saved_write_end(struct saved_stream *stream)
{
	write_number(stream, END_MARK, 1);
	write_number(stream, stream->flows, 4);
	write_number(stream, stream->crc, 4);
	fflush(stream->file);
	return check_writes(stream);
}

#define damaged(stream, format, ...) \
	fail(-EBADMSG, "%s is damaged: " format, (stream)->name, ##__VA_ARGS__)

static int read_failure(const struct saved_stream *stream)
{
	return fail_with(-errno, "cannot read %s", stream->name);
}

static int copy_failure(const struct saved_stream *stream)
{
	return fail_with(-errno, "cannot make a temporary copy of %s",
			 stream->name);
}

static int consume(struct saved_stream *stream, const uint8_t *bytes,
		   size_t size)
{
	add_to_crc(stream, bytes, size);
	if (!stream->copy)
		return 0;
	if (size > stream->copy_room)
		return fail(-EFBIG,
			    "%s has more flows than this machine could hold",
			    stream->name);
	stream->copy_room -= size;
	return fwrite(bytes, 1, size, stream->copy) == size
		       ? 0
		       : copy_failure(stream);
}

static int read_bytes(struct saved_stream *stream, uint8_t *bytes, size_t size)
{
	if (fread(bytes, 1, size, stream->file) == size)
		return consume(stream, bytes, size);
	return ferror(stream->file) ? read_failure(stream)
				    : damaged(stream, "it is cut short");
}

static int read_number(struct saved_stream *stream, uint32_t *number,
		       size_t size)
{
	uint8_t bytes[sizeof(*number)] = {};
	const uint8_t *at = bytes;
	const int error = read_bytes(stream, bytes, size);

	*number = (uint32_t)unpack(&at, size);
	return error;
}

static int read_magic(struct saved_stream *stream)
{
	uint8_t bytes[sizeof(magic)];
	const size_t size = fread(bytes, 1, sizeof(bytes), stream->file);

	if (ferror(stream->file))
		return read_failure(stream);
	if (!size)
		return fail(-EBADMSG, "%s is empty", stream->name);
	if (memcmp(bytes, magic, size) != 0)
		return fail(-EBADMSG, "%s was not written by 'xnat save'",
			    stream->name);
	return consume(stream, bytes, size);
}

static int read_version(struct saved_stream *stream)
{
	uint32_t version;
	const int error = read_number(stream, &version, 2);

	if (error)
		return error;
	if (version > SAVED_VERSION)
		return fail(
			-EPROTO,
			"%s has format version %u, and this xnat knows %d; use the xnat that saved it, or a newer one",
			stream->name, version, SAVED_VERSION);
	return version ? 0 : damaged(stream, "it has an impossible version");
}

static int read_interface(struct saved_stream *stream, struct saved_head *head)
{
	struct saved_interface *interface = VECTOR_ADD(head->interfaces);
	uint8_t bytes[SAVED_INTERFACE_SIZE];
	const char *bad_field;
	int error;

	if (!interface)
		return fail(-ENOMEM, "out of memory");
	error = read_bytes(stream, bytes, sizeof(bytes));
	if (error)
		return error;
	bad_field = saved_interface_unpack(bytes, interface);
	return bad_field ? damaged(stream, "interface %zu has an impossible %s",
				   head->interfaces.count, bad_field)
			 : 0;
}

int saved_read_head(struct saved_stream *stream, struct saved_head *head)
{
	uint8_t bytes[SAVED_HEAD_SIZE];
	size_t interfaces;
	const char *bad_field;
	int error;

	error = read_magic(stream)
			?: read_version(stream)
			?: read_bytes(stream, bytes, sizeof(bytes));
	if (error)
		return error;
	bad_field = saved_head_unpack(bytes, head, &interfaces);
	if (bad_field)
		return damaged(stream, "it has an impossible %s", bad_field);
	while (!error && interfaces--)
		error = read_interface(stream, head);
	return error;
}

static int read_end(struct saved_stream *stream)
{
	uint32_t flows, crc, expected;
	int error = read_number(stream, &flows, 4);

	expected = stream->crc;
	error = error ?: read_number(stream, &crc, 4);
	if (error)
		return error;
	if (crc != expected)
		return damaged(stream, "its checksum is wrong");
	if (flows != stream->flows)
		return damaged(stream, "it has %u flows, and claims %u",
			       stream->flows, flows);
	if (getc(stream->file) != EOF)
		return damaged(stream, "something follows its end");
	if (ferror(stream->file))
		return read_failure(stream);
	return stream->copy && fflush(stream->copy) ? copy_failure(stream) : 0;
}

int saved_read_flow(struct saved_stream *stream, const struct saved_head *head,
		    struct saved_flow *saved)
{
	uint8_t bytes[SAVED_FLOW6_SIZE];
	const char *bad_field = "family";
	int error = read_bytes(stream, bytes, 1);
	size_t size;

	if (error || *bytes == END_MARK)
		return error ?: read_end(stream);
	stream->flows++;
	size = saved_flow_size(*bytes);
	if (size) {
		error = read_bytes(stream, bytes + 1, size - 1);
		if (error)
			return error;
		bad_field = saved_flow_unpack(bytes, saved)
				    ?: saved_flow_validate(saved, head);
	}
	return bad_field ? damaged(stream, "flow %u has an impossible %s",
				   stream->flows, bad_field)
			 : 1;
}
