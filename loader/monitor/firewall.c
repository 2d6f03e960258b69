// SPDX-License-Identifier: GPL-2.0-only
/* Scheduling the work that a change to the ruleset, or the passing of time, calls for. */
#include "monitor/firewall.h"

#include "apply/import.h"
#include "apply/publish.h"
#include "datapath/clock.h"
#include "kernel/netfilter.h"
#include "netfilter/keepalive.h"

/* Nothing tells when nftables is loaded, or when the datapath wants an import. */
#define LOADED_POLL_MS 1000
#define IMPORT_POLL_MS 250
/* A script that adds rules one at a time has all flows marked only so often. */
#define WHOLE_INTERVAL_MS 500
#define SILENT_INTERVAL_MS 50000
#define TICK_SECONDS 5
#define IMPORT_HOLD_SECONDS 3
#define NO_GENERATION UINT32_MAX

static const uint32_t pass_interval_ms[] = {
	[RECHECK_IDLE] = UINT32_MAX,
	[RECHECK_WATCHING] = 500,
	[RECHECK_SETTLING] = 400,
	[RECHECK_WAITING] = 100,
};

void firewall_close(struct firewall *firewall)
{
	traits_free(&firewall->traits);
	*firewall = (struct firewall){};
}

static uint32_t left_ms(uint32_t since, uint32_t interval)
{
	const uint32_t passed = clock_milliseconds() - since;

	return passed < interval ? interval - passed : 0;
}

static uint32_t changes_left_ms(const struct firewall *firewall)
{
	if (!firewall->changes.any)
		return UINT32_MAX;
	return firewall->changes.all_flows
		       ? left_ms(firewall->last_whole, WHOLE_INTERVAL_MS)
		       : 0;
}

static uint32_t work_left_ms(const struct firewall *firewall)
{
	const uint32_t changes = changes_left_ms(firewall);
	const uint32_t pass =
		left_ms(firewall->last_pass, pass_interval_ms[firewall->work]);

	return MIN(changes, pass);
}

int firewall_wait_ms(const struct firewall *firewall)
{
	const uint32_t left = work_left_ms(firewall);

	return (int)MIN(left, firewall->traits.has_nat_chain ? IMPORT_POLL_MS
							     : LOADED_POLL_MS);
}

/* Events from before the join are lost, but the generation tells if there were any. */
static void join(struct firewall *firewall, const struct instance *instance,
		 struct listener *listener)
{
	struct xnat_clock clock = {};

	if (!listener_join_nftables(listener))
		return;
	map_read(&instance->maps, MAP_CLOCK, 0, &clock);
	firewall->changes.any = true;
	firewall->changes.rules = true;
	firewall->changes.all_flows |=
		clock.ruleset && clock.ruleset != nftables_generation() + 1;
}

bool firewall_poll(struct firewall *firewall, const struct instance *instance,
		   struct listener *listener, bool has_events)
{
	join(firewall, instance, listener);
	if (has_events)
		changes_read(&firewall->changes,
			     listener->sockets[RULESET_EVENTS],
			     &firewall->traits);
	return !work_left_ms(firewall) ||
	       (firewall->traits.has_nat_chain && import_is_wanted(instance));
}

static void pass_at_once(struct firewall *firewall)
{
	firewall->work = RECHECK_WAITING;
	firewall->last_pass =
		clock_milliseconds() - pass_interval_ms[RECHECK_WAITING];
}

static void mark_changed(struct firewall *firewall, struct instance *instance)
{
	const struct ruleset_changes *changes = &firewall->changes;

	if (changes->all_flows)
		firewall->last_whole = clock_milliseconds();
	if (!instance->settings.no_recheck &&
	    (changes->all_flows || changes->range_count) &&
	    recheck_mark(&instance->table, changes_concern, changes) > 0)
		pass_at_once(firewall);
}

static void import(struct firewall *firewall, struct instance *instance,
		   typeof(import_all) *run)
{
	struct import_result result = {};

	run(instance, &result);
	if (result.taken)
		pass_at_once(firewall);
}

static bool is_netfilters(const struct xnat_flow *flow,
			  const struct xnat_addresses6 *addresses,
			  const void *ctx)
{
	(void)addresses;
	(void)ctx;
	return flow->origin == XNAT_NETFILTER;
}

/* With no NAT chain, the kernel translates by its entries no more. */
static void end_netfilters_flows(struct table *table)
{
	if (keepalive_end(table, is_netfilters, NULL) > 0)
		table_flush(table, is_netfilters, NULL);
}

/* Returns the generation that it has acted on. */
static uint32_t apply_changes(struct firewall *firewall,
			      struct instance *instance,
			      const struct listener *listener)
{
	const uint32_t generation = nftables_generation();

	if (listener->sockets[RULESET_EVENTS])
		changes_read(&firewall->changes,
			     listener->sockets[RULESET_EVENTS],
			     &firewall->traits);
	if (firewall->changes.rules) {
		/* The owner may have deleted masquerade, so idle connections are taken too. */
		if (firewall->has_imports || import_is_wanted(instance))
			import(firewall, instance, import_all);
		traits_read(&firewall->traits);
		if (!firewall->traits.has_nat_chain)
			end_netfilters_flows(&instance->table);
		firewall->has_imports = false;
		firewall->is_in_use = netfilter_is_in_use();
	}
	mark_changed(firewall, instance);
	firewall->changes = (struct ruleset_changes){};
	return generation;
}

static void tick(struct firewall *firewall, struct instance *instance,
		 bool renews)
{
	if (firewall->traits.changes_silently &&
	    !left_ms(firewall->last_whole, SILENT_INTERVAL_MS))
		firewall->changes.any = firewall->changes.all_flows = true;
	if (firewall->traits.has_nat_chain)
		keepalive_translated(&instance->table,
				     renews ? 3 * RECHECK_RENEW_SECONDS
					    : TICK_SECONDS);
	if (firewall->traits.uses_ct_mark)
		keepalive_marked(&instance->table,
				 !instance->settings.no_recheck);
}

static void run_pass(struct firewall *firewall, struct instance *instance,
		     bool renews)
{
	const int work =
		recheck_pass(&instance->table,
			     (struct recheck_options){
				     firewall->traits.uses_ct_mark, renews });

	firewall->has_failed = work < 0;
	firewall->work = work < 0 ? RECHECK_IDLE : (enum recheck_work)work;
	firewall->last_pass = clock_milliseconds();
}

void firewall_step(struct firewall *firewall, struct instance *instance,
		   struct listener *listener, bool is_tick)
{
	const bool is_first = !firewall->has_started;
	const bool renews =
		is_first ||
		(is_tick &&
		 ++firewall->ticks % (RECHECK_RENEW_SECONDS / TICK_SECONDS) ==
			 0);
	uint32_t generation = NO_GENERATION;

	firewall->has_started = true;
	if (is_first)
		firewall->last_whole = clock_milliseconds() - WHOLE_INTERVAL_MS;
	join(firewall, instance, listener);
	/* iptables-legacy sends no event. */
	if (is_tick &&
	    firewall->traits.has_legacy_tables != has_legacy_table(NULL))
		firewall->changes.any = firewall->changes.rules = true;
	if (is_tick && firewall->is_in_use)
		tick(firewall, instance, renews);
	if (is_first || !changes_left_ms(firewall))
		generation = apply_changes(firewall, instance, listener);
	if (import_is_wanted(instance)) {
		firewall->has_imports = true;
		/* Such a connection has no flow yet, and its packets may skip that NAT. */
		publish_no_resets(instance, IMPORT_HOLD_SECONDS);
		import(firewall, instance, import_wanted);
	}
	if (is_first ||
	    (is_tick && instance->table.has_rechecks &&
	     !firewall->has_failed) ||
	    !left_ms(firewall->last_pass, pass_interval_ms[firewall->work]))
		run_pass(firewall, instance,
			 renews || generation != NO_GENERATION);
	if (generation != NO_GENERATION)
		publish_ruleset(instance, generation);
}
