// SPDX-License-Identifier: GPL-2.0-only
/* Attaching, replacing and detaching XDP programs. */
#include "kernel/xdp.h"

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <xdp/libxdp.h>

#include "kernel/program.h"
#include "util/report.h"

DEFINE_CLEANUP(close_hook, struct xdp_multiprog, xdp_multiprog__close)

static struct xdp_multiprog *open_hook(const struct device *dev)
{
	/* Each libxdp query lists every interface, and there may be thousands. */
	struct xdp_multiprog *hook =
		dev->has_xdp
			? xdp_multiprog__get_from_ifindex((int)dev->ifindex)
			: NULL;

	return libxdp_get_error(hook) ? NULL : hook;
}

static struct xdp_program *find_ours(struct xdp_multiprog *hook)
{
	struct xdp_program *program = NULL;

	if (xdp_multiprog__is_legacy(hook)) {
		program = xdp_multiprog__main_prog(hook);
		return program && is_xnat_name(xdp_program__name(program))
			       ? program
			       : NULL;
	}
	do
		program = xdp_multiprog__next_prog(program, hook);
	while (program && !is_xnat_name(xdp_program__name(program)));
	return program;
}

void xdp_query(const struct device *dev, struct xdp_state *state)
{
	struct xdp_multiprog *hook CLEANUP(close_hook) = open_hook(dev);
	const struct xdp_program *program;

	*state = (struct xdp_state){ .mode = XNAT_MODE_TC };
	if (!hook || !xdp_multiprog__main_prog(hook))
		return;
	state->mode = xdp_multiprog__attach_mode(hook) == XDP_MODE_SKB
			      ? XNAT_MODE_GENERIC
			      : XNAT_MODE_NATIVE;
	program = find_ours(hook);
	if (program) {
		state->id = xdp_program__id(program);
		state->alone = xdp_multiprog__is_legacy(hook);
	} else if (xdp_multiprog__is_legacy(hook)) {
		program = xdp_multiprog__main_prog(hook);
		state->other_id = xdp_program__id(program);
		SET_TEXT(state->other_name, xdp_program__name(program));
	}
}

int xdp_attach(struct device *dev, struct xdp_program *program,
	       enum xnat_mode mode)
{
	dev->has_xdp = true;
	return xdp_program__attach(
		program, (int)dev->ifindex,
		mode == XNAT_MODE_NATIVE ? XDP_MODE_NATIVE : XDP_MODE_SKB, 0);
}

int xdp_replace(const struct device *dev, struct xdp_state *state,
		int program_fd)
{
	AUTO_CLOSE int old_fd = bpf_prog_get_fd_by_id(state->id);
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = old_fd);
	const uint32_t mode = state->mode == XNAT_MODE_NATIVE
				      ? XDP_FLAGS_DRV_MODE
				      : XDP_FLAGS_SKB_MODE;
	const int error =
		bpf_xdp_attach((int)dev->ifindex, program_fd, mode, &options);

	if (error)
		return fail_with(error, "%s: cannot replace the XDP program",
				 dev->name);
	xdp_query(dev, state);
	return 0;
}

int xdp_detach(const struct device *dev)
{
	struct xdp_multiprog *hook CLEANUP(close_hook) = open_hook(dev);
	struct xdp_program *program = hook ? find_ours(hook) : NULL;
	int error;

	if (!program)
		return 0;
	error = xdp_program__detach(program, (int)dev->ifindex,
				    xdp_multiprog__attach_mode(hook), 0);
	if (error && error != -ENODEV)
		return fail_with(error, "%s: cannot detach the XDP program",
				 dev->name);
	return 0;
}
