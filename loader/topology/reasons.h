/* SPDX-License-Identifier: GPL-2.0-only */
/* The reasons for an interface's mode. */
#pragma once

/* Why an interface has its mode. Stored, so a new reason goes at the end. */
enum mode_reason {
	REASON_ASKED,
	REASON_NATIVE_WORKS,
	REASON_NOT_ETHERNET,
	REASON_DRIVER,
	REASON_VETH_PEER,
	REASON_OTHER_PORT,
	REASON_NATIVE_REFUSED,
	REASON_XDP_REFUSED,
	/* With these, XDP is not tried on the interface itself. */
	REASON_LOWER,
	REASON_MISSING,
	REASON_WIRELESS,
	REASON_XDP_TAKEN,
	REASON_NO_PORTS,
	REASON_NO_SESSION,
	REASON_UNSUPPORTED_STACK,
	REASON_NO_UNDERLAY,
	REASON_IPSEC,
	REASON_GRE_OPTIONS,
	REASON_KERNEL_ONLY,
	REASON_OLD_PPP,
	REASON_MACVLAN,
	REASON_GENERIC_UNSUITED,
};
