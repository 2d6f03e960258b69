// SPDX-License-Identifier: GPL-2.0-only
/* Loading the program that pauses new flows during a handover. */
#include "datapath/pause.h"

#include "datapath/clock.h"
#include "datapath/objects.h"
#include "util/report.h"

#define PAUSE_TIMEOUT_NS UINT64_C(5000000000)

int pause_load(const struct maps *maps, uint32_t offload_tag)
{
	const struct prog_config prog = { .features.offload_tag = offload_tag };
	const uint64_t deadline =
		clock_nanoseconds(CLOCK_MONOTONIC) + PAUSE_TIMEOUT_NS;
	struct bpf_object *object CLEANUP(close_object) = NULL;
	int error = object_open(&object, OBJECT_PAUSE, maps, &prog);

	if (error)
		return error;
	error = object_set_section(object, ".rodata.pause", &deadline,
				   sizeof(deadline));
	if (error)
		return fail_with(error, "cannot prepare the BPF object");
	return object_load(object) ?: object_keep_program(object, "xnat_pause");
}
