// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verbs.h"
#include "doctor/doctor.h"
#include "kernel/privilege.h"
#include "output/findings.h"
#include "state/lock.h"
#include "topology/discover.h"
#include "util/report.h"

static void exam_free(struct exam *exam)
{
	findings_free(&exam->findings);
	VECTOR_FREE(exam->lans);
	VECTOR_FREE(exam->wans);
	site_free(&exam->site);
	summary_free(&exam->summary);
	free_instance(&exam->instance);
}

static enum xnat_role role_of(const struct exam *exam,
			      const struct device *device)
{
	const struct xnat_attachment *attachment =
		instance_attachment(exam->instance, device->ifindex);

	if (exam->instance->loaded)
		return attachment ? attachment->role : XNAT_NO_ROLE;
	if (device->ifindex == exam->site.uplink)
		return XNAT_WAN;
	return device->up && device_is_supported(device) &&
			       network_subnet(exam->site.network,
					      device->ifindex)
		       ? XNAT_LAN
		       : XNAT_NO_ROLE;
}

static int sort_by_role(struct exam *exam)
{
	for_each_item(device, exam->site.network->devices) {
		const enum xnat_role role = role_of(exam, device);
		typeof(exam->lans) *list =
			role == XNAT_WAN ? &exam->wans : &exam->lans;
		const struct device **added;

		if (!role)
			continue;
		/* NOLINTNEXTLINE(bugprone-sizeof-expression): of pointers. */
		added = VECTOR_ADD(*list);
		if (!added)
			return fail_with(-ENOMEM, "cannot list the interfaces");
		*added = device;
	}
	return 0;
}

static int exam_open(struct exam *exam, struct network *network)
{
	int error =
		privilege_check() ?: instance_find(&exam->instance, network);

	if (error)
		return error;
	if (exam->instance->loaded)
		error = summary_gather(&exam->summary, exam->instance, network,
				       lock_peek_monitor_pid());
	else
		settings_init(&exam->instance->settings);
	site_read(&exam->site, &exam->instance->settings, network);
	return error ?: sort_by_role(exam);
}

static int examine(struct exam *exam)
{
	int error;

	examine_programs(exam);
	examine_links(exam);
	examine_routing(exam);
	error = examine_firewall(exam);
	if (!error && exam->instance->loaded) {
		error = examine_traffic(exam);
		examine_speed(exam);
	}
	if (!error && exam->findings.out_of_memory)
		return fail_with(-ENOMEM, "cannot list the findings");
	return error;
}

int verb_doctor(const struct command *command)
{
	struct network network AUTO_NETWORK = {};
	struct exam exam CLEANUP(exam_free) = {};
	const int error = exam_open(&exam, &network) ?: examine(&exam);

	if (error)
		return error;
	(command->json ? findings_print_json : findings_print)(&exam.findings);
	/* The findings are its report. */
	return exam.findings.counts[SEVERITY_FAULT] ? -EUCLEAN : 0;
}
