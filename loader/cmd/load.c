// SPDX-License-Identifier: GPL-2.0-only
/* xnat load: applies the settings, and describes the result. */
#include "apply/import.h"
#include "apply/load.h"
#include "apply/preflight.h"
#include "cmd/verbs.h"
#include "config/rules.h"
#include "datapath/clock.h"
#include "doctor/helpers.h"
#include "output/status.h"
#include "state/kept.h"
#include "state/lock.h"
#include "util/report.h"

static void print_sysctls(const struct instance *next,
			  const struct instance *old)
{
	for (uint32_t i = old->record.sysctl_count;
	     i < next->record.sysctl_count; i++) {
		const struct xnat_sysctl *saved = &next->record.sysctls[i];

		/* The others were only saved, for `unload` to restore. */
		if (!saved->value && !strstr(saved->path, "redirects"))
			printf("turned on /proc/sys/net/%s until 'xnat unload'\n",
			       saved->path);
	}
}

static void warn_of_removed_forwards(const struct settings *next,
				     const struct settings *old)
{
	const struct rule *first = NULL;
	uint32_t removed = 0, at = 0;

	for (uint32_t i = 0; i < old->rule_count; i++)
		if (old->rules[i].match.origin == XNAT_FORWARD &&
		    !rules_contain(next, &old->rules[i], &at) && !removed++)
			first = &old->rules[i];
	if (first)
		warn("this load removed the forward %s%s. To keep a forward, put it in the config file, or use 'xnat forward add --keep'",
		     rule_word(first).text,
		     removed > 1 ? word_printf(" and %u more", removed - 1).text
				 : "");
}

static void print_firewall_notice(const struct settings *settings)
{
	if (settings->stateless)
		puts("Stateless forwarding bypasses the firewall: your forward rules do not apply.");
	else if (settings->no_nat)
		puts("xnat is not a firewall: use nftables to protect the router and the LANs.");
	else
		puts("xnat is not a firewall for the router itself or between LANs: use nftables.");
}

static void print_trust_notice(const struct settings *settings)
{
	if (!settings->lengths.trust)
		return;
	fputs("New flows to a WAN from", stdout);
	for (uint32_t i = 0; i < settings->lengths.trust; i++)
		printf("%s %s", i ? "," : "",
		       prefix_word(&settings->lists.trust[i]).text);
	puts(" and their answers bypass netfilter:\n"
	     "     no forward, mark or DNAT rule applies to them. 'xnat doctor' names those rules.");
	for (uint32_t i = 0; i < settings->lengths.keep; i++)
		if (settings->lists.keep[i].mark_mask) {
			warn("keep-in-kernel cannot match a trusted flow by its mark, since no rule sets one; name its host or port");
			return;
		}
}

static void print_mark_rule(const struct settings *settings)
{
	if (settings->mark && (settings->rule_count || settings->default_host ||
			       settings->mark_replies ||
			       settings->filtering != XNAT_FILTER_ADDRESS_PORT))
		printf("If your forward chain drops by default, add this rule for inbound flows:\n"
		       "     meta mark & 0x%x != 0 accept\n",
		       settings->mark);
}

static void print_imported(const struct import_result *imported)
{
	if (imported->taken)
		printf("connections taken over from netfilter's NAT: %u\n",
		       imported->taken);
	if (imported->netfilters)
		printf("     %u of them match no setting of xnat's, and end if you delete your last NAT chain\n",
		       imported->netfilters);
}

static void print_result(const struct command *command,
			 const struct import_result *imported,
			 const struct instance *next,
			 const struct instance *old, int lock_fd)
{
	struct network net AUTO_NETWORK = {};
	struct summary summary AUTO_SUMMARY = {};
	struct environment env CLEANUP(environment_free) = {};
	const pid_t monitor =
		lock_is_service() ? getpid() : lock_monitor_pid(lock_fd);

	if (network_read(&net) || summary_gather(&summary, next, &net, monitor))
		return;
	if (command->json) {
		struct json_object *root = summary_json(&summary);

		put_number(root, "taken_over", imported->taken);
		print_json(root, "\n");
	} else {
		summary_print(&summary);
		print_sysctls(next, old);
		print_imported(imported);
		print_firewall_notice(&next->settings);
		print_trust_notice(&next->settings);
		print_mark_rule(&next->settings);
	}
	if (imported->left)
		warn("connections left to netfilter's NAT, for want of room or of their port: %u; they end if you delete its table",
		     imported->left);
	if (!summary.jit)
		warn("the BPF JIT is off, so xnat is slow; run 'sysctl net.core.bpf_jit_enable=1' in the host's network namespace (the kernel needs CONFIG_BPF_JIT), then load again");
	environment_read(&env, &next->settings, &net);
	warn_of_setup(next, &env);
	warn_of_helpers(next, &env);
}

int load_and_report(const struct command *command, int lock_fd)
{
	struct instance *next AUTO_INSTANCE = instance_new();
	struct instance *old AUTO_INSTANCE = NULL;
	struct network net AUTO_NETWORK = {};
	struct import_result imported = {};
	int error = next ? instance_find(&old, &net) : -ENOMEM;

	if (error)
		return error;
	settings_copy(&next->settings, &command->settings);
	next->settings_time = clock_seconds();
	kept_merge(&next->settings, next->settings_time);
	error = preflight_interfaces(&next->settings, &net)
			?: apply_load(next, old, &net, lock_fd);
	if (error) {
		if (!old->loaded && !lock_monitor_pid(lock_fd))
			lock_remove();
		return error;
	}

	import_all(next, &imported);
	/* A console that is stopped would otherwise hold up the monitor. */
	if (!lock_is_service())
		lock_release(lock_fd);
	warn_of_removed_forwards(&next->settings, &old->settings);
	/* The load has succeeded, even if it cannot be described. */
	print_result(command, &imported, next, old, lock_fd);
	return 0;
}

int verb_load(const struct command *command)
{
	AUTO_CLOSE int lock_fd = lock_for_change();

	return lock_fd < 0 ? lock_fd : load_and_report(command, lock_fd);
}
