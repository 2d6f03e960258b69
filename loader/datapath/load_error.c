// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/load_error.h"

#include <bpf/libbpf.h>

#include "util/report.h"

/* The youngest that the programs call, and those that a config can leave out. */
static const struct {
	enum bpf_func_id id;
	const char *name;
} helpers[] = {
	{ BPF_FUNC_fib_lookup, "bpf_fib_lookup" },
	{ BPF_FUNC_skc_lookup_tcp, "bpf_skc_lookup_tcp" },
	{ BPF_FUNC_spin_lock, "bpf_spin_lock" },
	{ BPF_FUNC_jiffies64, "bpf_jiffies64" },
	{ BPF_FUNC_redirect_neigh, "bpf_redirect_neigh" },
	{ BPF_FUNC_check_mtu, "bpf_check_mtu" },
};

int diagnose_load(int error)
{
	if (error == -ENOMEM || error == -E2BIG)
		return fail_with(
			error,
			"the kernel has no room for the flow table; lower --max-flows");
	if (error == -EPERM)
		return fail(
			error,
			"permission denied to load BPF programs: run as root, and check kernel lockdown and seccomp");
	if (!libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SCHED_CLS, NULL))
		return fail(
			error,
			"this kernel lacks BPF programs for TC (CONFIG_BPF_SYSCALL, CONFIG_NET_CLS_BPF)");
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_SCHED_CLS,
					     helpers[i].id, NULL))
			return fail(
				error,
				"this kernel lacks the BPF helper %s; xnat needs Linux 6.1 or later",
				helpers[i].name);
	return fail_with(
		error,
		"the kernel refused the BPF programs (-v shows its log)");
}
