/* SPDX-License-Identifier: GPL-2.0-only */
/* Changes to the firewall, in the terms of the tool that owns the rules. */
#pragma once

#include "doctor/doctor.h"

struct remedy {
	const char *text;
	const char *command; /* or NULL */
	bool is_narrow; /* it helps only the sample's own port forward */
};

/* Lets the sample's packets pass. `inbound`: xnat has admitted them. */
struct remedy remedy_accept(struct doctor *doctor, const struct sample *sample,
			    bool inbound);
/* Removes a masquerade or SNAT rule for that LAN. `now`: xnat does the NAT already. */
struct remedy remedy_unmasquerade(struct doctor *doctor,
				  const struct nft_rule *rule,
				  const struct device *lan, bool now);
