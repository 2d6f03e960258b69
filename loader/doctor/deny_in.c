// SPDX-License-Identifier: GPL-2.0-only
/* Finding the DNAT rules whose packets deny-in drops before netfilter sees them. */
#include "doctor/doctor.h"

static void find_denied(struct doctor *doctor, const struct device *wan,
			struct services *denied)
{
	const struct settings *settings = doctor->env.settings;
	const __be32 addr = network_address(doctor->env.net, wan->ifindex, 0);
	const struct sample sample = {
		.in = wan,
		.out = doctor->lans.items[0],
		.destination = { addr, addr ? UINT32_MAX : 0 },
	};
	struct services found CLEANUP(services_free) = {};

	services_find(&found, &doctor->env.ruleset, STATEMENT_DNAT, sample);
	denied->out_of_memory |= found.out_of_memory;
	for_each_item(service, found.list)
		if (!service_is_matched(service, 0, settings->lists.allow_in,
					settings->lengths.allow_in))
			services_add(denied, *service);
}

static bool has_any_port(const struct services *services)
{
	for_each_item(service, services->list)
		if (service_has_any_port(service))
			return true;
	return false;
}

/* No command is given that would open every port, or that has too many to load. */
static void report_denied(struct doctor *doctor, const struct services *denied)
{
	const struct nft_rule *rule = denied->list.items->rule;
	const char *list = findings_list_services(&doctor->findings, denied);
	const bool is_certain = !has_any_port(denied);
	const bool fits =
		denied->list.count + doctor->env.settings->lengths.allow_in <=
		XNAT_MAX_MATCHES;

	REPORT(doctor, fault_if(is_certain), "deny-in-drops-dnat",
	       .message = FORMAT(
		       doctor,
		       "%s is a DNAT rule, but deny-in drops new connections from the WAN before netfilter sees them. This %s %s.",
		       doctor_name_culprit(
			       doctor,
			       &(struct culprit){ rule->chain, rule, true }),
		       is_certain ? "affects" : "may affect", list),
	       .remedy =
		       "Add the rules' ports to allow-in in the config file. For miniupnpd, add the whole range that it may map.",
	       .command =
		       is_certain && fits
			       ? FORMAT(doctor, RELOAD " --allow-in %s", list)
			       : NULL);
}

void doctor_check_deny_in(struct doctor *doctor)
{
	struct services denied CLEANUP(services_free) = {};

	if (!doctor->env.settings->deny_in || doctor->swapped ||
	    !doctor->lans.count)
		return;
	for_each_item(wan, doctor->wans)
		find_denied(doctor, *wan, &denied);
	doctor->findings.out_of_memory |= denied.out_of_memory;
	if (denied.list.count)
		report_denied(doctor, &denied);
}
