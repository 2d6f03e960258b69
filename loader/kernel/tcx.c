// SPDX-License-Identifier: GPL-2.0-only
/* Reading and changing tcx chains. */
#include "kernel/tcx.h"

#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "kernel/program.h"
#include "util/report.h"

/* BPF_TCX_INGRESS, BPF_TCX_EGRESS and BPF_F_BEFORE, which older headers lack. */
#define ATTACH_INGRESS 46
#define ATTACH_EGRESS 47
#define ATTACH_BEFORE (1U << 3)

/* BPF_PROG_QUERY's part of bpf_attr. The kernel writes `revision` at any size. */
struct query {
	uint32_t ifindex;
	uint32_t attach_type;
	uint32_t query_flags;
	uint32_t attach_flags;
	uint64_t ids;
	uint32_t count;
	uint32_t pad;
	uint64_t other_arrays[3];
	uint64_t revision;
};
XNAT_ASSERT_SIZE(struct query, 64);

static const char *const program_names[] = {
	[TC_PAUSE] = "xnat_pause",
	[TC_DROP] = "xnat_drop",
	[TC_SKIP] = "xnat_skip",
	[TC_PASS] = "xnat_pass",
};

static enum bpf_attach_type attach_type(enum tc_side side)
{
	return side == TC_INGRESS ? ATTACH_INGRESS : ATTACH_EGRESS;
}

static int query_chain(uint32_t ifindex, enum tc_side side,
		       struct tcx_chain *chain)
{
	struct query query = {
		.ifindex = ifindex,
		.attach_type = attach_type(side),
		.ids = (uintptr_t)chain->ids,
		.count = TCX_MAX_PROGRAMS,
	};

	if (syscall(SYS_bpf, BPF_PROG_QUERY, &query, sizeof(query)))
		return -errno;
	chain->count = query.count;
	return 0;
}

/* Only a kernel that knows the attach type goes on to look for the interface. */
bool tcx_is_supported(void)
{
	static int answer;

	if (!answer)
		answer = query_chain(0, TC_INGRESS, &(struct tcx_chain){});
	return answer == -ENODEV;
}

struct tcx_chain tcx_query(uint32_t ifindex, enum tc_side side)
{
	struct tcx_chain chain = {};

	if (tcx_is_supported())
		query_chain(ifindex, side, &chain);
	return chain;
}

const char *tcx_program_name(enum tc_job job)
{
	return program_names[job];
}

static enum tc_job job_of(uint32_t id)
{
	struct program_info program;

	if (program_info_by_id(id, &program) || !is_xnat_name(program.name))
		return TC_OTHER;
	for (enum tc_job job = TC_PAUSE; job < TC_OTHER; job++)
		if (strcmp(program.name, program_names[job]) == 0)
			return job;
	return TC_MAIN;
}

uint32_t tcx_find(const struct device *dev, enum tc_side side, enum tc_job job)
{
	const struct tcx_chain chain = tcx_query(dev->ifindex, side);

	for (uint32_t i = 0; i < chain.count; i++)
		if (job_of(chain.ids[i]) == job)
			return chain.ids[i];
	return 0;
}

struct tc_other tcx_first_other(const struct device *dev, enum tc_side side)
{
	const struct tcx_chain chain = tcx_query(dev->ifindex, side);
	bool ahead = true;

	for (uint32_t i = 0; i < chain.count; i++) {
		const enum tc_job job = job_of(chain.ids[i]);

		if (job == TC_OTHER)
			return (struct tc_other){ true, ahead, chain.ids[i] };
		ahead &= job != TC_MAIN;
	}
	return (struct tc_other){};
}

static int attach(const struct device *dev, enum tc_side side, int program_fd,
		  const struct bpf_prog_attach_opts *options)
{
	const int error = bpf_prog_attach_opts(program_fd, (int)dev->ifindex,
					       attach_type(side), options);

	if (error == -ERANGE)
		return fail(
			error,
			"%s: its tcx %s chain is full; detach one of the programs there",
			dev->name, tc_side_name(side));
	if (error)
		return fail_with(error, "%s: cannot attach the %s program",
				 dev->name, tc_side_name(side));
	return 0;
}

int tcx_prepend(const struct device *dev, enum tc_side side, int program_fd)
{
	LIBBPF_OPTS(bpf_prog_attach_opts, options, .flags = ATTACH_BEFORE);

	return attach(dev, side, program_fd, &options);
}

int tcx_append(const struct device *dev, enum tc_side side, int program_fd)
{
	return attach(dev, side, program_fd, NULL);
}

int tcx_replace(const struct device *dev, enum tc_side side, enum tc_job job,
		int program_fd)
{
	AUTO_CLOSE int old_fd = bpf_prog_get_fd_by_id(tcx_find(dev, side, job));
	LIBBPF_OPTS(bpf_prog_attach_opts, options, .flags = BPF_F_REPLACE,
		    .replace_prog_fd = old_fd);

	return attach(dev, side, program_fd, &options);
}

int tcx_detach(const struct device *dev, enum tc_side side, enum tc_job job)
{
	const uint32_t id = tcx_find(dev, side, job);
	AUTO_CLOSE int fd = id ? bpf_prog_get_fd_by_id(id) : -ENOENT;
	const int error = fd < 0 ? fd
				 : bpf_prog_detach2(fd, (int)dev->ifindex,
						    attach_type(side));

	if (error && error != -ENOENT && error != -ENODEV)
		return fail_with(error, "%s: cannot detach the %s program",
				 dev->name, tc_side_name(side));
	return 0;
}
