// SPDX-License-Identifier: GPL-2.0-only
/*
 * A libFuzzer mutator for nfnetlink messages. It removes, repeats, changes or moves
 * one attribute, and corrects the lengths of the nests and the message around it.
 */
#include <linux/netfilter/nfnetlink.h>

#include <netlink/attr.h>
#include <netlink/msg.h>

#include "util/util.h"

#define MAX_NESTS 8
/* How much longer a payload may become. */
#define GROWTH 8

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size,
			       unsigned int seed);

struct mutation {
	unsigned int seed;
	uint8_t *end, *limit; /* of the input, and of its buffer */
	struct nlmsghdr *message;
	struct nlattr *nests[MAX_NESTS];
	size_t depth;
	struct nlattr *attribute;
};

static bool one_in(struct mutation *mutation, int count)
{
	return rand_r(&mutation->seed) % count == 0;
}

static void pick_message(struct mutation *mutation, uint8_t *data)
{
	struct nlmsghdr *message = (struct nlmsghdr *)data;
	int left = (int)(mutation->end - data), count = 0;

	for (; nlmsg_ok(message, left); message = nlmsg_next(message, &left))
		if (one_in(mutation, ++count))
			mutation->message = message;
}

/* Returns NULL unless the bytes are exactly a list of attributes. */
static struct nlattr *pick_from(struct mutation *mutation, struct nlattr *first,
				int size)
{
	struct nlattr *attribute, *picked = NULL;
	int left, count = 0;

	nla_for_each_attr(attribute, first, size,
			  left) if (one_in(mutation, ++count)) picked =
		attribute;
	return left ? NULL : picked;
}

static void pick_attribute(struct mutation *mutation)
{
	struct nlattr *inner = pick_from(
		mutation,
		nlmsg_attrdata(mutation->message, sizeof(struct nfgenmsg)),
		nlmsg_attrlen(mutation->message, sizeof(struct nfgenmsg)));

	mutation->attribute = inner;
	while (inner && mutation->depth < MAX_NESTS && !one_in(mutation, 8)) {
		inner = pick_from(mutation, nla_data(inner), nla_len(inner));
		if (!inner)
			break;
		mutation->nests[mutation->depth++] = mutation->attribute;
		mutation->attribute = inner;
	}
}

/* Moves all that lies from `from` on, so that it begins at `to`. */
static void shift(struct mutation *mutation, uint8_t *to, const uint8_t *from)
{
	memmove(to, from, (size_t)(mutation->end - from));
	mutation->end += to - from;
	mutation->message->nlmsg_len += to - from;
	for (size_t i = 0; i < mutation->depth; i++)
		mutation->nests[i]->nla_len += to - from;
}

static void change_payload(struct mutation *mutation, uint8_t *next)
{
	struct nlattr *attribute = mutation->attribute;
	uint8_t *payload = nla_data(attribute);
	const size_t old = (size_t)nla_len(attribute);
	size_t new;

	shift(mutation, next + GROWTH, next);
	new = LLVMFuzzerMutate(payload, old, old + GROWTH);
	attribute->nla_len = NLA_HDRLEN + new;
	shift(mutation, payload + NLA_ALIGN(new), next + GROWTH);
}

/* ASan sees a read past an attribute only if that is past its message too. */
static void move_to_end(struct mutation *mutation)
{
	uint8_t *start = (uint8_t *)mutation->attribute;
	size_t size = NLA_ALIGN(mutation->attribute->nla_len);
	uint8_t *spare = mutation->end;

	for (size_t level = mutation->depth + 1; level--;) {
		uint8_t *outer = level ? (uint8_t *)mutation->nests[level - 1]
				       : (uint8_t *)mutation->message;
		const size_t outer_size =
			level ? mutation->nests[level - 1]->nla_len
			      : mutation->message->nlmsg_len;
		uint8_t *last = outer + outer_size - size;

		if (size > (size_t)(mutation->limit - spare))
			return;
		memcpy(spare, start, size);
		memmove(start, start + size, (size_t)(last - start));
		memcpy(last, spare, size);
		start = outer;
		size = outer_size;
	}
}

static void mutate(struct mutation *mutation)
{
	uint8_t *start = (uint8_t *)mutation->attribute;
	uint8_t *next = start + NLA_ALIGN(mutation->attribute->nla_len);

	if (one_in(mutation, 6) ||
	    mutation->limit - mutation->end < GROWTH + (next - start))
		shift(mutation, start, next);
	else if (one_in(mutation, 5))
		shift(mutation, next, start);
	else if (one_in(mutation, 3))
		move_to_end(mutation);
	else
		change_payload(mutation, next);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size,
			       unsigned int seed)
{
	struct mutation mutation = { .seed = seed,
				     .end = data + size,
				     .limit = data + max_size };

	if (size <= max_size && !one_in(&mutation, 4))
		pick_message(&mutation, data);
	if (mutation.message)
		pick_attribute(&mutation);
	if (!mutation.attribute)
		return LLVMFuzzerMutate(data, size, max_size);
	mutate(&mutation);
	return (size_t)(mutation.end - data);
}
