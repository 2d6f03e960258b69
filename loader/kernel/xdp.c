// SPDX-License-Identifier: GPL-2.0-only
/* Attaching, replacing and detaching XDP programs. */
#include "kernel/xdp.h"

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <xdp/libxdp.h>

#include "kernel/mtu.h"
#include "kernel/program.h"
#include "util/report.h"

DEFINE_CLEANUP(close_hook, struct xdp_multiprog, xdp_multiprog__close)

static struct xdp_multiprog *open_hook(const struct device *dev)
{
	struct xdp_multiprog *hook =
		xdp_multiprog__get_from_ifindex((int)dev->ifindex);

	return libxdp_get_error(hook) ? NULL : hook;
}

static uint32_t mode_flag(enum xnat_mode mode)
{
	return mode == XNAT_MODE_NATIVE ? XDP_FLAGS_DRV_MODE
					: XDP_FLAGS_SKB_MODE;
}

struct link_xdp {
	uint32_t attached; /* XDP_ATTACHED_* */
	uint32_t id;
};

static int take_link_xdp(struct nl_msg *message, void *ctx)
{
	const struct nlattr *nest = nlmsg_find_attr(
		nlmsg_hdr(message), sizeof(struct ifinfomsg), IFLA_XDP);

	*(struct link_xdp *)ctx = (struct link_xdp){
		.attached = nested_value(nest, IFLA_XDP_ATTACHED),
		.id = nested_value(nest, IFLA_XDP_PROG_ID),
	};
	return NL_OK;
}

static int read_link_xdp(const struct device *dev, struct link_xdp *xdp)
{
	const struct ifinfomsg header = { .ifi_index = (int)dev->ifindex };
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(RTM_GETLINK, 0, &header, sizeof(header));

	return netlink_ask(socket, request, take_link_xdp, xdp);
}

/*
 * Each libxdp call lists every interface, and there may be thousands. This needs
 * none if the hook is empty or has only xnat's program, and otherwise returns false.
 */
static bool query_directly(const struct device *dev, struct xdp_state *state)
{
	struct program_info program;
	struct link_xdp xdp = {};

	*state = (struct xdp_state){ .mode = XNAT_MODE_TC };
	if (dev->has_xdp && read_link_xdp(dev, &xdp))
		return false;
	if (xdp.attached == XDP_ATTACHED_NONE)
		return true;
	if (program_info_by_id(xdp.id, &program) || !is_xnat_name(program.name))
		return false;
	state->id = xdp.id;
	state->mode = xdp.attached == XDP_ATTACHED_SKB ? XNAT_MODE_GENERIC
						       : XNAT_MODE_NATIVE;
	state->alone = true;
	return true;
}

static bool is_ours(const struct xdp_program *program, uint32_t except_id)
{
	return is_xnat_name(xdp_program__name(program)) &&
	       xdp_program__id(program) != except_id;
}

static struct xdp_program *find_ours(struct xdp_multiprog *hook,
				     uint32_t except_id)
{
	struct xdp_program *program = NULL;

	if (xdp_multiprog__is_legacy(hook)) {
		program = xdp_multiprog__main_prog(hook);
		return program && is_ours(program, except_id) ? program : NULL;
	}
	do
		program = xdp_multiprog__next_prog(program, hook);
	while (program && !is_ours(program, except_id));
	return program;
}

static void query_libxdp(const struct device *dev, struct xdp_state *state)
{
	struct xdp_multiprog *hook CLEANUP(close_hook) = open_hook(dev);
	const struct xdp_program *program;

	if (!hook || !xdp_multiprog__main_prog(hook))
		return;
	state->mode = xdp_multiprog__attach_mode(hook) == XDP_MODE_SKB
			      ? XNAT_MODE_GENERIC
			      : XNAT_MODE_NATIVE;
	program = find_ours(hook, 0);
	if (program) {
		state->id = xdp_program__id(program);
		state->alone = xdp_multiprog__is_legacy(hook);
		state->several = find_ours(hook, state->id);
	} else if (xdp_multiprog__is_legacy(hook)) {
		program = xdp_multiprog__main_prog(hook);
		state->other_id = xdp_program__id(program);
		SET_TEXT(state->other_name, xdp_program__name(program));
	}
}

void xdp_query(const struct device *dev, struct xdp_state *state)
{
	if (!query_directly(dev, state))
		query_libxdp(dev, state);
}

int xdp_attach(struct device *dev, struct xdp_program *program,
	       enum xnat_mode mode)
{
	dev->has_xdp = true;
	return xdp_program__attach(
		program, (int)dev->ifindex,
		mode == XNAT_MODE_NATIVE ? XDP_MODE_NATIVE : XDP_MODE_SKB, 0);
}

int xdp_attach_alone(struct device *dev, int program_fd, enum xnat_mode mode)
{
	dev->has_xdp = true;
	return bpf_xdp_attach((int)dev->ifindex, program_fd,
			      mode_flag(mode) | XDP_FLAGS_UPDATE_IF_NOEXIST,
			      NULL);
}

/* A `program_fd` of -1 detaches. */
int xdp_replace(const struct device *dev, const struct xdp_state *state,
		int program_fd)
{
	AUTO_CLOSE int old_fd = bpf_prog_get_fd_by_id(state->id);
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = old_fd);

	return bpf_xdp_attach((int)dev->ifindex, program_fd,
			      mode_flag(state->mode), &options);
}

/* Each removal makes a new dispatcher, so the hook is read again. */
static int detach_by_libxdp(const struct device *dev, uint32_t except_id)
{
	for (;;) {
		struct xdp_multiprog *hook CLEANUP(close_hook) = open_hook(dev);
		struct xdp_program *program =
			hook ? find_ours(hook, except_id) : NULL;
		int error;

		if (!program)
			return 0;
		error = xdp_program__detach(program, (int)dev->ifindex,
					    xdp_multiprog__attach_mode(hook),
					    0);
		if (error)
			return error;
	}
}

int xdp_detach_former(const struct device *dev,
		      const struct xdp_program *current)
{
	const int error = detach_by_libxdp(dev, xdp_program__id(current));

	return error ? fail_with(error,
				 "%s: cannot detach the former XDP program",
				 dev->name)
		     : 0;
}

void xdp_unpin_detached(const struct device *dev)
{
	libxdp_clean_references((int)dev->ifindex);
}

static int detach_ours(const struct device *dev)
{
	struct xdp_state state;

	if (!query_directly(dev, &state))
		return detach_by_libxdp(dev, 0);
	return state.id ? xdp_replace(dev, &state, -1) : 0;
}

int xdp_detach(const struct device *dev)
{
	int error = detach_ours(dev);

	/* In Linux 6.1, virtio-net checks the MTU even to remove a program. */
	if (error == -EINVAL && dev->mtu > ETH_DATA_LEN)
		error = with_standard_mtu(dev, detach_ours);
	if (error && error != -ENODEV)
		return fail_with(error, "%s: cannot detach the XDP program",
				 dev->name);
	return 0;
}
