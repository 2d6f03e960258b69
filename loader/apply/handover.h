/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Moving the flows into a new table while packets pass. Two tables must never
 * allocate ports at once, so new flows are paused from the last walk of the old
 * table until every filter uses the new one. Most are copied before the pause.
 */
#pragma once

#include "state/instance.h"

struct handover {
	struct instance *next, *old;
	const struct network *net;
	uint32_t *digests; /* of the old table's slots, as they were copied */
	uint32_t slots;
	uint32_t far_expiry; /* in jiffies */
	/* Other tables, which a load that was killed has left attached. */
	VECTOR(struct instance *) leftovers;
	bool paused; /* and so no program uses the new table yet */
};

/* Nothing here is seen by a packet. */
int handover_prepare(struct handover *handover);
/* Stops flows from opening, and brings the new table up to date. */
int handover_pause(struct handover *handover);
void handover_resume(struct handover *handover);
/* Once the old programs are gone. */
void handover_finish(struct handover *handover);
/* After a failure, once the old programs are attached again. */
void handover_revert(struct handover *handover);
void handover_close(struct handover *handover);
