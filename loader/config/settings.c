// SPDX-License-Identifier: GPL-2.0-only
/* The defaults of the settings, and the names of their choices. */
#include "config/settings.h"

#define DEFAULT_MARK 0x10000000

const char *const mode_names[] = { "auto", "native", "generic", "tc", NULL };
const char *const dispatch_names[] = { "direct", "deferred", NULL };

/* RFC 4787 REQ-5, RFC 5382 REQ-5 and RFC 5508 REQ-2. */
void settings_init(struct settings *settings)
{
	memset(settings, 0, SETTINGS_HEAD_SIZE);
	settings->udp_timeout = 300;
	settings->tcp_timeout = 7440;
	settings->tcp_transitory_timeout = 240;
	settings->icmp_timeout = 60;
	settings->mark = DEFAULT_MARK;
}

void settings_copy(struct settings *to, const struct settings *from)
{
	memcpy(to, from,
	       SETTINGS_HEAD_SIZE + from->rule_count * sizeof(*from->rules));
}

bool settings_touch_nics(const struct settings *settings)
{
	return settings->poll.count || settings->dispatch == DISPATCH_DEFERRED;
}
