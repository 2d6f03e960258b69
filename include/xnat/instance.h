/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What one xnat command leaves for the next. It lives in a map that the
 * programs hold but never read, and so lasts exactly as long as they do.
 */
#pragma once

#include <xnat/config.h>

/* Raised by any change to the layout or meaning of a map. */
#define XNAT_LAYOUT_VERSION 5

#define XNAT_NAME_SIZE 16
#define XNAT_MAX_SYSCTLS 96

enum XNAT_BYTE xnat_mode {
	XNAT_MODE_AUTO,
	XNAT_MODE_NATIVE,
	XNAT_MODE_GENERIC,
	XNAT_MODE_TC,
};

/* What `load` has changed on an interface. */
enum {
	XNAT_MADE_CLSACT = 0x01,
	XNAT_STOPPED_STRIPPING = 0x02, /* of VLAN tags */
	XNAT_STARTED_POLLING = 0x04, /* threaded NAPI */
	XNAT_STARTED_STEERING = 0x08, /* RPS */
};

/* An interface with a role has TC programs. One with none is only a port. */
struct xnat_attachment {
	char name[XNAT_NAME_SIZE];
	__u32 ifindex; /* 0 while the interface is missing */
	__u32 xdp_id; /* of the program attached there, or 0 */
	enum xnat_role role;
	enum xnat_mode mode; /* as attached, so never auto */
	__u8 reason; /* why that mode: enum mode_reason in the loader */
	__u8 changes;
};
XNAT_ASSERT_SIZE(struct xnat_attachment, 28);

/* The PPPoE session that a PPP interface was seen to use. */
struct xnat_session {
	__u32 lower; /* an ifindex; 0 if it used none */
	__u8 peer[ETH_ALEN];
	__be16 id;
	__u32 sessions_digest; /* a digest of the sessions that there were */
	__u32 tries;
};
XNAT_ASSERT_SIZE(struct xnat_session, 20);

/* A value that `unload` puts back. */
struct xnat_sysctl {
	char path[60]; /* under /proc/sys/net */
	__s32 value;
};

struct xnat_instance {
	__u32 layout_version; /* first in every version */
	__u32 generation; /* changes at each load and unload */
	__u32 offload_tag;
	__u32 secret;
	__u32 ingress_id;
	__u32 egress_id;
	__u32 xdp_build; /* a digest of the XDP object and its maps */
	__u32 attachment_count;
	__u32 sysctl_count;
	__u32 settings_time; /* lifetimes count from this second of uptime */
	/* Those that the owner named. The ones that xnat found are in xnat_found. */
	struct xnat_attachment attachments[XNAT_MAX_LINKS];
	struct xnat_sysctl sysctls[XNAT_MAX_SYSCTLS];
};
XNAT_ASSERT_SIZE(struct xnat_instance, 7080);

/* The settings in force, as the text of a config file. xnat_rules has the rules. */
struct xnat_settings {
	char text[32764];
	__u32 rules_id; /* of the index that has them, or 0 */
};
