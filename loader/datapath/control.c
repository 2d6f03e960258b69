// SPDX-License-Identifier: GPL-2.0-only
/* Finding and running the control program. */
#include "datapath/control.h"

#include <bpf/bpf.h>

#include "datapath/objects.h"
#include "util/report.h"

static bool is_control_of(int fd, uint32_t table_id)
{
	struct program_info program;

	if (program_info_by_fd(fd, &program) ||
	    strcmp(program.name, "xnat_control") != 0)
		return false;
	for (uint32_t i = 0; i < program.map_count; i++)
		if (program.map_ids[i] == table_id)
			return true;
	return false;
}

/* The monitor keeps one, which spares a command the verifier. */
static int control_find(const struct maps *maps)
{
	const uint32_t table_id = map_id(maps->fd[MAP_TABLE]);

	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);) {
		int fd = bpf_prog_get_fd_by_id(id);

		if (fd >= 0 && is_control_of(fd, table_id))
			return fd;
		close_fd(&fd);
	}
	return -ENOENT;
}

int control_open(struct table *table)
{
	if (table->control_fd < 0)
		table->control_fd = control_find(table->maps);
	if (table->control_fd < 0)
		table->control_fd = control_load(table->maps);
	return MIN(table->control_fd, 0);
}

static int run(struct table *table, const void *request, uint32_t size,
	       uint32_t repeat)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = request,
		    .data_size_in = size, .repeat = (int)repeat);
	int error = control_open(table);

	if (error)
		return error;
	error = bpf_prog_test_run_opts(table->control_fd, &options);
	return error ? fail_with(error, "cannot run the control program")
		     : (int)options.retval;
}

int control_run(struct table *table, const struct xnat_request *request)
{
	return run(table, request, sizeof(*request), 1);
}

int control_collect(struct table *table, struct xnat_gc_request *request,
		    uint32_t count)
{
	int result;

	request->operation = XNAT_GC;
	result = count ? run(table, request, sizeof(*request), count) : 0;
	return MIN(result, 0);
}
