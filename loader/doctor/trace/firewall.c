// SPDX-License-Identifier: GPL-2.0-only
/* The step that netfilter decides, for the first packet and for its reply. */
#include "doctor/trace/steps.h"

#include "doctor/remedy.h"
#include "kernel/netfilter.h"

/* A rule after which the packet may go elsewhere than the route step found. */
struct diversion {
	struct culprit culprit;
	const char *action;
};

static void note_diversion(const struct culprit *culprit, const char *action,
			   void *ctx)
{
	struct diversion *diversion = ctx;

	if (!diversion->action &&
	    (strcmp(action, "redirect") == 0 || strcmp(action, "mark") == 0))
		*diversion = (struct diversion){ *culprit, action };
}

static const char *id_of_drop(const struct trace *trace,
			      const struct sample *sample)
{
	if (sample->is_answer)
		return "firewall-drops-answers";
	return trace->inbound ? "firewall-drops-inbound" : "firewall-drops";
}

static int stop_at_rule(struct trace *trace, const struct sample *sample,
			const struct culprit *cause)
{
	struct doctor *doctor = trace->doctor;
	const struct remedy remedy =
		remedy_accept(doctor, sample, trace->inbound);

	return STOPS(trace, id_of_drop(trace, sample),
		     .interface = sample->in->name,
		     .message = FORMAT(doctor, "%s drops the connection's %s.",
				       doctor_name_culprit(doctor, cause),
				       sample->is_answer ? "replies"
							 : "first packet"),
		     .remedy = FORMAT(doctor, "If you did not intend that, %s",
				      remedy.text),
		     .command = remedy.command);
}

static int judge(struct trace *trace)
{
	struct doctor *doctor = trace->doctor;
	const struct sample answer = doctor_answer_to(doctor, &trace->sample);
	const struct culprit first =
		nft_eval_path(&doctor->env.ruleset, &trace->sample).cause;
	const struct culprit reply =
		nft_eval_path(&doctor->env.ruleset, &answer).cause;
	struct diversion diversion = {};

	if (first.certain)
		return stop_at_rule(trace, &trace->sample, &first);
	if (reply.certain)
		return stop_at_rule(trace, &answer, &reply);
	if (first.chain || reply.chain)
		return UNSURE(
			trace,
			"%s may drop %s. That depends on something that doctor cannot know, such as the time, a rate or the source port. 'nft monitor trace' shows what happens to a real packet.",
			doctor_name_culprit(doctor,
					    first.chain ? &first : &reply),
			first.chain ? "the first packet" : "the replies");
	nft_eval_actions(&doctor->env.ruleset, &trace->sample, note_diversion,
			 &diversion);
	if (diversion.action)
		return UNSURE(
			trace,
			"%s may %s the connection, which may then take another route. No rule drops it on this one.",
			doctor_name_culprit(doctor, &diversion.culprit),
			diversion.action);
	return PASSES(trace, "No rule drops the first packet or the replies.");
}

int trace_firewall(struct trace *trace)
{
	struct doctor *doctor = trace->doctor;

	if (doctor->env.settings->stateless)
		return PASSES(trace,
			      "Stateless forwarding bypasses the firewall.");
	if (!trace->inbound &&
	    doctor_is_wan(doctor, trace->sample.out->ifindex) &&
	    doctor_trusts(doctor, trace->sample.source) &&
	    doctor_trust_applies(doctor, trace->sample.in, trace->sample.out))
		return PASSES(
			trace,
			"The host is trusted, so it bypasses the firewall.");
	if (!doctor->env.rules_are_read || has_legacy_table("filter"))
		return UNSURE(
			trace,
			"xnat cannot read all of the rules. List them with 'nft list ruleset' and 'iptables-legacy-save'.");
	return judge(trace);
}
