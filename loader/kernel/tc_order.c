// SPDX-License-Identifier: GPL-2.0-only
/* Moving an attached program from clsact to tcx, and ahead of other tools'. */
#include "kernel/tc_order.h"

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>

#include "kernel/clsact.h"
#include "kernel/program.h"
#include "kernel/tcx.h"
#include "util/report.h"

static const int32_t verdicts[] = {
	[TC_DROP] = TC_ACT_SHOT,
	/* A verdict that tcx does not know ends its chain, and clsact runs next. */
	[TC_SKIP] = TC_ACT_PIPE,
	/* It ends the chain, and clsact does not run. */
	[TC_PASS] = TC_ACT_OK,
};

/* A program that only returns the job's verdict. */
static int load_verdict(enum tc_job job)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K,
		  .dst_reg = BPF_REG_0,
		  .imm = verdicts[job] },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	const char *name = tcx_program_name(job);
	const int fd = bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, name, "GPL", code,
				     ARRAY_SIZE(code), NULL);

	return fd < 0 ? fail_with(fd, "cannot load %s", name) : fd;
}

struct tc_other tc_first_other(const struct device *dev, enum tc_side side)
{
	struct tc_other other = tcx_first_other(dev, side);

	if (other.exists)
		return other;
	other = clsact_first_other(dev, side);
	other.ahead = other.ahead && !tcx_find(dev, side, TC_MAIN);
	return other;
}

struct word tc_other_name(const struct tc_other *other)
{
	struct program_info program;

	if (!other->id)
		return word_printf("a classic BPF filter");
	if (program_info_by_id(other->id, &program) || !*program.name)
		return word_printf("the BPF program with id %u", other->id);
	return word_printf("%s (id %u)", program.name, other->id);
}

static int append_verdict(const struct device *dev, enum tc_side side,
			  enum tc_job job)
{
	AUTO_CLOSE int fd = load_verdict(job);

	return fd < 0 ? fd : tcx_append(dev, side, fd);
}

/*
 * The program is in both places for a while, and runs in one. Detaching
 * xnat_skip switches from one to the other:
 *
 *   tcx: xnat_skip, (main), (xnat_pass)    clsact: main
 *   tcx: main, xnat_pass                   clsact: (main)
 */
int tc_move_to_tcx(const struct device *dev, enum tc_side side, int program_fd)
{
	const int error = append_verdict(dev, side, TC_SKIP)
				  ?: tcx_append(dev, side, program_fd)
				  ?: append_verdict(dev, side, TC_PASS)
				  ?: tcx_detach(dev, side, TC_SKIP);

	return tc_settle(dev, side) ?: error;
}

int tc_settle(const struct device *dev, enum tc_side side)
{
	if (tcx_find(dev, side, TC_SKIP))
		return tcx_detach(dev, side, TC_PASS)
			       ?: tcx_detach(dev, side, TC_MAIN)
			       ?: tcx_detach(dev, side, TC_SKIP);
	if (tcx_find(dev, side, TC_MAIN) && clsact_detach(dev, side, TC_MAIN))
		return -EIO;
	return tcx_detach(dev, side, TC_PASS);
}

static int move_ahead_in_tcx(const struct device *dev, enum tc_side side,
			     int drop_fd, int program_fd)
{
	return tcx_prepend(dev, side, drop_fd)
		       ?: tcx_detach(dev, side, TC_MAIN)
		       ?: tcx_replace(dev, side, TC_DROP, program_fd);
}

static int move_ahead_in_clsact(const struct device *dev, enum tc_side side,
				int drop_fd, int program_fd)
{
	const int error = clsact_attach(dev, side, TC_DROP, drop_fd);

	if (error)
		return error;
	/* A packet that came before xnat_drop must still find the main program. */
	programs_synchronize();
	return clsact_detach(dev, side, TC_MAIN)
		       ?: clsact_attach(dev, side, TC_MAIN, program_fd)
		       ?: clsact_detach(dev, side, TC_DROP);
}

/* A program cannot be on a hook twice, so xnat_drop stands in for it meanwhile. */
int tc_move_ahead(const struct device *dev, enum tc_side side, int program_fd)
{
	AUTO_CLOSE int drop_fd = load_verdict(TC_DROP);

	if (drop_fd < 0)
		return drop_fd;
	return tcx_find(dev, side, TC_MAIN)
		       ? move_ahead_in_tcx(dev, side, drop_fd, program_fd)
		       : move_ahead_in_clsact(dev, side, drop_fd, program_fd);
}
