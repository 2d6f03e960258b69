/* SPDX-License-Identifier: GPL-2.0-only */
/* How each interface is attached, and why. */
#pragma once

#include "instance/instance.h"

/* Stored in the record, so a new reason goes at the end. */
enum mode_reason {
	REASON_ASKED,
	REASON_NATIVE_WORKS,
	REASON_NOT_ETHERNET,
	REASON_DRIVER,
	REASON_VETH_PEER,
	REASON_OTHER_PORT,
	REASON_NATIVE_REFUSED,
	REASON_XDP_REFUSED,
};

const char *mode_reason_text(enum mode_reason reason);

/* Sets every attachment's mode, before anything is attached. */
void modes_plan(struct instance *instance, const struct network *network);
/* For `auto`: turns to generic XDP because of `culprit`. */
void modes_give_up_native(struct instance *instance,
			  const struct xnat_attachment *culprit,
			  enum mode_reason reason);

/* Whether frames that native XDP redirects to it would really leave. */
bool takes_native_frames(const struct instance *instance,
			 const struct device *device);
/* Whether XDP, in the modes that are attached, may redirect to it. */
bool is_xdp_egress(const struct instance *instance,
		   const struct device *device);
