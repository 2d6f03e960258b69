// SPDX-License-Identifier: GPL-2.0-only
#include "instance/follow.h"

#include "instance/attach.h"
#include "instance/publish.h"
#include "instance/retire.h"
#include "instance/vet.h"
#include "kernel/tc.h"
#include "report.h"

/* The name decides; an interface that was only renamed keeps its programs. */
static const struct device *resolve(const struct instance *instance,
				    const struct xnat_attachment *attachment,
				    const struct network *network)
{
	const struct device *named =
		network_device_named(network, attachment->name);
	const struct device *known =
		network_device(network, attachment->ifindex);
	const struct xnat_attachment *other;

	if (named)
		return device_is_supported(named) ? named : NULL;
	for_each_attachment(other, instance)
		if (known && strcmp(other->name, known->name) == 0)
			return NULL;
	return known && tc_program(known, TC_EGRESS) ? known : NULL;
}

static void leave(struct xnat_attachment *attachment,
		  const struct network *network)
{
	const struct device *device =
		network_device(network, attachment->ifindex);

	if (device)
		detach(device, attachment->made_clsact);
	attachment->ifindex = 0;
	attachment->xdp_id = 0;
	attachment->made_clsact = false;
}

/*
 * The datapath must know a link before its programs run, but must not take a
 * WAN for guarded until they do. So the programs come first: without its link,
 * the WAN is still a stranger that nothing is sent to.
 */
static void follow_attachment(struct instance *instance,
			      struct xnat_attachment *attachment,
			      const struct device *device)
{
	const bool is_new = device->ifindex != attachment->ifindex;
	const bool is_bare = !tc_program(device, TC_EGRESS);

	attachment->ifindex = device->ifindex;
	if (attach_tc(instance, attachment, device)) {
		warn("%s is not in use until that is mended", attachment->name);
		attachment->ifindex = 0;
	} else if (is_new || is_bare) {
		attach_xdp_again(instance, attachment, device);
	}
}

int follow_network(struct instance *instance)
{
	struct network network AUTO_NETWORK = {};
	const struct device *devices[XNAT_MAX_LINKS] = {};
	const uint32_t count = instance->record.attachment_count;
	struct xnat_attachment *attachments = instance->record.attachments;
	int result = network_read(&network);

	if (result)
		return result;
	for (uint32_t i = 0; i < count; i++) {
		devices[i] = resolve(instance, &attachments[i], &network);
		if (!devices[i] ||
		    devices[i]->ifindex != attachments[i].ifindex)
			leave(&attachments[i], &network);
	}
	for (uint32_t i = 0; i < count; i++)
		if (devices[i])
			follow_attachment(instance, &attachments[i],
					  devices[i]);

	publish_prune(instance);
	result = publish(instance, &network, true);
	if (result > 0)
		result = retire_flows(instance, NULL);
	return result ? result : instance_write_record(instance);
}
