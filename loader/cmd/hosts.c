// SPDX-License-Identifier: GPL-2.0-only
/* xnat hosts: prints each inside host's totals. */
#include "cmd/verbs.h"
#include "datapath/hosts.h"
#include "output/json.h"
#include "output/text.h"
#include "state/instance.h"

#define ROW "%-39s %5s %5s %6s %6s %6s %6s\n"

static void print_as_json(const struct hosts *hosts)
{
	fputs("[", stdout);
	for_each_item(item, hosts->list) {
		const struct host *host = *item;
		const struct word address = host_word(&host->addr);
		struct json_object *object = json_object_new_object();

		put_text(object, "address", address.text);
		put_number(object, "flows", host->live);
		put_number(object, "flows_total", host_flows_ever(host));
		put_count(object, "sent", &host->total.sent);
		put_count(object, "received", &host->total.received);
		fputs(item == hosts->list.items ? "\n" : ",\n", stdout);
		print_json(object, "");
	}
	puts(hosts->list.count ? "\n]" : "]");
}

static void print_as_text(const struct hosts *hosts)
{
	printf("%51s %13s %13s\n", "flows", "sent", "received");
	printf(ROW, "host", "now", "ever", "pkts", "bytes", "pkts", "bytes");
	for_each_item(item, hosts->list) {
		const struct host *host = *item;
		const struct word cell[] = {
			host_word(&host->addr),
			rounded_word(host->live),
			rounded_word(host_flows_ever(host)),
			rounded_word(host->total.sent.packets),
			rounded_word(host->total.sent.bytes),
			rounded_word(host->total.received.packets),
			rounded_word(host->total.received.bytes),
		};

		printf(ROW, cell[0].text, cell[1].text, cell[2].text,
		       cell[3].text, cell[4].text, cell[5].text, cell[6].text);
	}
}

int verb_hosts(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct hosts hosts AUTO_HOSTS = {};
	const int error = instance_require(&instance, NULL)
				  ?: hosts_read(&hosts, &instance->table);

	if (!error)
		(command->json ? print_as_json : print_as_text)(&hosts);
	return error;
}
