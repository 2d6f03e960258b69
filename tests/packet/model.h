/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A plain NAT, as RFC 4787, 5382, 5508 and 7857 describe one: a list of
 * sessions, with no caches, halves or fast paths. Time is in whole seconds.
 */
#pragma once

#include "flow.h"

#define MODEL_SESSIONS 256

struct session {
	struct flow flow;
	uint32_t last;
	bool answered, acknowledged, reset;
	bool fin_out, fin_in;
};

struct model {
	bool nat;
	uint32_t now;
	uint32_t collected; /* sessions expired by then hold no port any more */
	size_t count;
	struct session sessions[MODEL_SESSIONS];
};

struct prediction {
	enum verdict verdict;
	struct packet packet;
	struct packet quote;
};

/* The last second in which a session still lives. */
uint32_t session_deadline(const struct session *session);

/*
 * Says what must become of a packet. Where a NAT is free to choose a port, the
 * model takes the `offered` one, and fails the test if the RFCs forbid it.
 */
void model_predict(struct model *model, const struct packet *packet,
		   uint16_t offered, struct prediction *prediction);
