// SPDX-License-Identifier: GPL-2.0-only
/* Prints the netlink messages of this namespace's nftables rules, as a seed. */
#include <err.h>

#include "netfilter/ruleset.h"

int main(void)
{
	struct ruleset ruleset CLEANUP(ruleset_free) = {};

	if (!ruleset_dump(&ruleset) || !ruleset.rules.count)
		errx(EXIT_FAILURE, "cannot read any nftables rule");
	for_each_item(set, ruleset.sets)
		if (!ruleset_set(&ruleset, set->table, set->name))
			errx(EXIT_FAILURE, "cannot read the set %s", set->name);
	for_each_item(message, ruleset.messages) {
		const struct nlmsghdr *header = nlmsg_hdr(*message);
		struct nlmsghdr plain = *header;

		/* These differ at each run, and would change what a seeded run tries. */
		plain.nlmsg_seq = plain.nlmsg_pid = 0;
		fwrite(&plain, sizeof(plain), 1, stdout);
		fwrite(nlmsg_data(header), 1,
		       NLMSG_ALIGN(header->nlmsg_len) - sizeof(plain), stdout);
	}
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
