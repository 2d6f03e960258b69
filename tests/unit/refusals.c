// SPDX-License-Identifier: GPL-2.0-only
/* What xnat says when the kernel refuses its maps or its programs. */
#include "unit.h"

#include "datapath/objects.h"

static int refusal;

/* The linker puts this in the place of libbpf's. */
typeof(bpf_object__load) __wrap_bpf_object__load;

int __wrap_bpf_object__load(struct bpf_object *object)
{
	(void)object;
	return refusal;
}

static const char *refuse_maps(int error, uint32_t max_flows)
{
	const struct map_sizes sizes = { .max_flows = max_flows,
					 .affordable_flows = 4096,
					 .stateless = !max_flows,
					 .profile.link_slots = 64 };
	struct maps maps CLEANUP(maps_close);
	const char *message;
	int result;

	maps_init(&maps);
	refusal = error;
	capture_start();
	result = maps_create(&maps, &sizes);
	message = capture_end();
	assert_int_equal(result, error);
	return message;
}

TEST(no_memory_for_a_table_blames_max_flows)
{
	assert_contains(refuse_maps(-ENOMEM, 4096), "lower --max-flows");
}

TEST(no_memory_without_a_table_does_not_blame_max_flows)
{
	assert_contains(refuse_maps(-ENOMEM, 0), "no memory for the BPF maps");
}

TEST(a_map_beyond_a_limit_does_not_blame_max_flows)
{
	const char *message = refuse_maps(-E2BIG, 4096);

	assert_contains(message, "a BPF map exceeds a limit of this kernel");
	assert_null(strstr(message, "max-flows"));
}

TEST(a_program_beyond_a_limit_blames_the_verifier)
{
	int result;

	refusal = -E2BIG;
	capture_start();
	result = object_load(NULL);
	assert_contains(capture_end(), "too large or too complex");
	assert_int_equal(result, -E2BIG);
}
