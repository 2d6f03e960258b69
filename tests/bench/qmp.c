// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <json.h>

#include "qmp.h"

/* Returns the command's result, skipping the greeting and any events. */
static struct json_object *execute(FILE *qmp, const char *command,
				   const char *arguments)
{
	char line[1024];

	if (dprintf(fileno(qmp), "{\"execute\":\"%s\",\"arguments\":%s}\n",
		    command, arguments) < 0)
		err(1, "cannot write to QEMU");
	while (fgets(line, sizeof(line), qmp)) {
		struct json_object *message = json_tokener_parse(line);
		struct json_object *result = json_object_get(
			json_object_object_get(message, "return"));

		if (json_object_object_get(message, "error"))
			errx(1, "QEMU refused %s: %s", command, line);
		json_object_put(message);
		if (result)
			return result;
	}
	errx(1, "QEMU did not answer %s", command);
}

FILE *qmp_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	/* QEMU may not answer until a guest that is flooded goes idle. */
	struct timeval patience = { .tv_sec = 300 };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	FILE *qmp;

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s",
			     path) >= sizeof(address.sun_path))
		errx(1, "%s is too long a name for a socket", path);
	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience,
		       sizeof(patience)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", path);
	qmp = fdopen(fd, "r");
	if (!qmp)
		err(1, "%s", path);

	json_object_put(execute(qmp, "qmp_capabilities", "{}"));
	return qmp;
}

struct json_object *qmp_counters(FILE *qmp, const char *nic)
{
	char arguments[128];

	snprintf(arguments, sizeof(arguments),
		 "{\"path\":\"%s\",\"property\":\"counters\"}", nic);
	return execute(qmp, "qom-get", arguments);
}

__u64 qmp_counter(FILE *qmp, const char *nic, const char *name)
{
	struct json_object *counters = qmp_counters(qmp, nic), *counter;
	__u64 value;

	if (!json_object_object_get_ex(counters, name, &counter))
		errx(1, "%s has no counter %s", nic, name);
	value = json_object_get_uint64(counter);
	json_object_put(counters);
	return value;
}

__u64 qmp_instructions(FILE *qmp)
{
	struct json_object *replay = execute(qmp, "query-replay", "{}");
	const __u64 count = json_object_get_uint64(
		json_object_object_get(replay, "icount"));

	json_object_put(replay);
	return count;
}

void qmp_set(FILE *qmp, const char *nic, const char *name, __u32 value)
{
	char arguments[128];

	snprintf(arguments, sizeof(arguments),
		 "{\"path\":\"%s\",\"property\":\"%s\",\"value\":%u}", nic,
		 name, value);
	json_object_put(execute(qmp, "qom-set", arguments));
}

void qmp_monitor(FILE *qmp, const char *line)
{
	struct json_object *arguments = json_object_new_object();
	struct json_object *result;

	json_object_object_add(arguments, "command-line",
			       json_object_new_string(line));
	result = execute(qmp, "human-monitor-command",
			 json_object_to_json_string(arguments));
	if (json_object_get_string_len(result))
		errx(1, "QEMU refused %s: %s", line,
		     json_object_get_string(result));
	json_object_put(result);
	json_object_put(arguments);
}
