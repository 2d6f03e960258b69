// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the counters say. They never go back, so a count that is still growing is
 * a fault, and one that has stopped is a note.
 */
#include "doctor/doctor.h"

#include "datapath/counters.h"
#include "kernel/devices.h"
#include "topology/modes.h"
#include "util/report.h"

#define WATCH_SECONDS 1
/* A link that goes down loses a few frames, whoever sends them. */
#define FEWEST_PAST_DROPS 10
#define MOST_PACKETS_PER_DROP 1000

struct outlet {
	const struct device *port;
	struct sent before;
};

struct watch {
	struct nl_sock *socket;
	struct counters before, after;
	VECTOR(struct outlet) outlets; /* that have dropped frames */
};

static void watch_free(struct watch *watch)
{
	free_socket(&watch->socket);
	VECTOR_FREE(watch->outlets);
}

static uint64_t total(const struct watch *watch, enum xnat_outcome outcome)
{
	return watch->after.outcome[outcome].packets;
}

static bool grows(const struct watch *watch, enum xnat_outcome outcome)
{
	return total(watch, outcome) > watch->before.outcome[outcome].packets;
}

static int list_outlets(struct watch *watch, const struct exam *exam)
{
	for_each_attachment(attachment, exam->instance) {
		const struct device *port =
			network_device(exam->site.network, attachment->ifindex);
		struct outlet *outlet;
		struct sent sent;

		if (!port || attachment->mode == XNAT_MODE_TC)
			continue;
		sent = device_sent(port, watch->socket);
		if (!sent.dropped ||
		    !is_xdp_egress(&exam->instance->roster,
				   exam->instance->settings.mode, port))
			continue;
		outlet = VECTOR_ADD(watch->outlets);
		if (!outlet)
			return fail_with(-ENOMEM, "cannot watch the ports");
		*outlet = (struct outlet){ port, sent };
	}
	return 0;
}

static bool has_refused(const struct watch *watch)
{
	return total(watch, XNAT_DROP_TABLE_FULL) ||
	       total(watch, XNAT_DROP_HOST_LIMIT) ||
	       total(watch, XNAT_DROP_NO_PORT);
}

static int watch_run(struct watch *watch, const struct exam *exam)
{
	const struct maps *maps = &exam->instance->maps;
	int error = counters_read(maps, &watch->before);

	watch->after = watch->before;
	if (!error && total(watch, XNAT_BY_XDP))
		error = list_outlets(watch, exam);
	if (error || !(watch->outlets.count || has_refused(watch)))
		return error;
	sleep(WATCH_SECONDS);
	return counters_read(maps, &watch->after);
}

/*
 * generic_xdp_tx() counts a frame that meets a stopped queue in tx_dropped, where
 * a qdisc would have held it. A native driver may count its own elsewhere.
 */
static void check_outlet(struct exam *exam, const struct watch *watch,
			 const struct outlet *outlet)
{
	const struct sent now = device_sent(outlet->port, watch->socket);
	const bool growing = now.dropped > outlet->before.dropped &&
			     grows(watch, XNAT_BY_XDP);

	if (!growing && (now.dropped < FEWEST_PAST_DROPS ||
			 now.dropped < now.packets / MOST_PACKETS_PER_DROP))
		return;
	FIND(exam, fault_if(growing), "transmit-drops",
	     .interface = outlet->port->name,
	     .message = SAY(
		     exam,
		     "%s has dropped %ju frames and sent %ju, %s. XDP has no queue to wait in while the NIC is busy.",
		     outlet->port->name, (uintmax_t)now.dropped,
		     (uintmax_t)now.packets,
		     growing ? "and is dropping more" : "but drops none now"),
	     .remedy =
		     "Let TC carry the flows, through the qdisc; none is lost by the change:",
	     .command = RELOAD " --mode tc");
}

static int count_flow(const struct table_entry *entry, void *count)
{
	(void)entry;
	++*(uint32_t *)count;
	return 0;
}

/* From here on, the datapath gives no room to flows from a WAN. */
static bool is_crowded(uint32_t used, uint32_t most)
{
	return most && used >= most - most / 8;
}

/* Expired flows are left out by counting, as a sweep would change the table. */
static int count_live_flows(struct exam *exam, uint32_t *live)
{
	const struct xnat_table *table = &exam->summary.table;

	*live = table->used;
	if (!is_crowded(table->used, table->max_flows))
		return 0;
	*live = 0;
	return instance_open_table(exam->instance)
		       ?: table_walk(&exam->instance->table, count_flow, live);
}

static const char *raise_command(struct exam *exam, const char *setting,
				 uint32_t value)
{
	return SAY(exam, RELOAD " --%s %ju", setting, (uintmax_t)value);
}

static void check_table(struct exam *exam, const struct watch *watch,
			uint32_t live)
{
	const uint32_t most = exam->summary.table.max_flows;
	const uint64_t refused = total(watch, XNAT_DROP_TABLE_FULL);
	const bool pressing =
		is_crowded(live, most) || grows(watch, XNAT_DROP_TABLE_FULL);

	/* The counter outlives a table that has been replaced by a larger one. */
	if (pressing ||
	    (refused && is_crowded(exam->summary.table.high_water, most)))
		FIND(exam, fault_if(pressing), "table-full",
		     .message = SAY(
			     exam,
			     "The table has %u of %u flows%s. It has refused %ju packets for lack of room.",
			     live, most,
			     pressing ? ", and is full or nearly so" : " now",
			     (uintmax_t)refused),
		     .remedy =
			     "Find the busiest hosts with 'xnat top', shorten udp-timeout, or enlarge it:",
		     .command = raise_command(exam, "max-flows", 2 * most));
}

static const char *refusals(struct exam *exam, const struct watch *watch,
			    enum xnat_outcome outcome, const char *cause)
{
	return SAY(exam, "%ju packets were refused as %s, %s.",
		   (uintmax_t)total(watch, outcome), cause,
		   grows(watch, outcome) ? "and more are" : "but none is now");
}

/* Not the limit that is in force, if the table has never had so many flows. */
static bool host_may_have_met_limit(const struct exam *exam)
{
	const uint32_t peak = exam->summary.table.high_water;
	struct recipe recipe;

	instance_recipe(exam->instance, &recipe);
	return peak >= recipe.features.host_flows ||
	       peak >= recipe.features.host_ports;
}

static void check_host_limit(struct exam *exam, const struct watch *watch)
{
	const uint32_t most = exam->summary.table.max_flows;
	const uint32_t given = exam->instance->settings.max_flows_per_host;

	if (!grows(watch, XNAT_DROP_HOST_LIMIT) &&
	    !(total(watch, XNAT_DROP_HOST_LIMIT) &&
	      host_may_have_met_limit(exam)))
		return;
	FIND(exam, fault_if(grows(watch, XNAT_DROP_HOST_LIMIT)), "host-limit",
	     .message =
		     refusals(exam, watch, XNAT_DROP_HOST_LIMIT,
			      "their host had all the flows that one may have"),
	     .remedy =
		     "Find the host with 'xnat top', and end its flows with 'xnat flush --host ADDRESS'. Or allow more:",
	     .command = given ? raise_command(exam, "max-flows-per-host",
					      2 * given)
			      : raise_command(exam, "max-flows", 2 * most));
}

static void check_ports(struct exam *exam, const struct watch *watch)
{
	if (total(watch, XNAT_DROP_NO_PORT))
		FIND(exam, fault_if(grows(watch, XNAT_DROP_NO_PORT)), "no-port",
		     .message = refusals(exam, watch, XNAT_DROP_NO_PORT,
					 "no outside port was free"),
		     .remedy =
			     "Widen outside-ports, add an outside-address, or shorten udp-timeout.");
}

static void check_checksums(struct exam *exam, const struct watch *watch)
{
	const uint64_t unfinished = total(watch, XNAT_PASS_UNFINISHED);

	if (unfinished > total(watch, XNAT_BY_XDP) &&
	    exam->instance->settings.mode != XNAT_MODE_TC)
		FIND(exam, SEVERITY_NOTE, "unfinished-checksums",
		     .message = SAY(
			     exam,
			     "XDP left %ju packets to TC, more than it carried: a veth or tap sent them with unfinished checksums.",
			     (uintmax_t)unfinished),
		     .remedy =
			     "Run 'ethtool -K DEVICE tx off' on the sender's end.");
}

int examine_traffic(struct exam *exam)
{
	struct watch watch CLEANUP(watch_free) = {
		.socket = netlink_connect(NETLINK_ROUTE),
	};
	uint32_t live = 0;
	const int error =
		watch_run(&watch, exam) ?: count_live_flows(exam, &live);

	if (error)
		return error;
	for_each_item(outlet, watch.outlets)
		check_outlet(exam, &watch, outlet);
	check_table(exam, &watch, live);
	check_host_limit(exam, &watch);
	check_ports(exam, &watch);
	check_checksums(exam, &watch);
	return 0;
}
