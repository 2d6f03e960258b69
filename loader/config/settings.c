// SPDX-License-Identifier: GPL-2.0-only
/* The defaults of the settings, and the names of their choices. */
#include "config/settings.h"

#define DEFAULT_MARK 0x10000000

const char *const mode_names[] = { "auto", "native", "generic", "tc", NULL };
const char *const dispatch_names[] = { "direct", "deferred", NULL };

/* RFC 4787 REQ-5, RFC 5382 REQ-5 and RFC 5508 REQ-2. */
void settings_init(struct settings *settings)
{
	*settings = (struct settings){
		.udp_timeout = 300,
		.tcp_timeout = 7440,
		.tcp_transitory_timeout = 240,
		.icmp_timeout = 60,
		.mark = DEFAULT_MARK,
	};
}

bool settings_touch_nics(const struct settings *settings)
{
	return settings->poll.count || settings->dispatch == DISPATCH_DEFERRED;
}
