// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PCI device. QEMU takes devices only from modules of its own build, but it
 * loads any plugin, and exports all that a device needs.
 */
#include "dp83816.h"

#include "hw/qdev-properties.h"
#include "qemu/error-report.h"
#include "qemu/qemu-plugin.h"

#define TYPE_DP83816 "dp83816"
#define EEPROM_WORDS 64
#define EEPROM_MAC_WORD 6

static bool can_receive(NetClientState *client)
{
	return dp_wire_has_room(qemu_get_nic_opaque(client));
}

static ssize_t receive(NetClientState *client, const uint8_t *bytes,
		       size_t size)
{
	dp_wire_add(qemu_get_nic_opaque(client), bytes, size);
	return (ssize_t)size;
}

static void link_status_changed(NetClientState *client)
{
	dp_phy_link_changed(qemu_get_nic_opaque(client));
}

/* The address starts at a word's last bit, and each word is stored reversed. */
static void fill_eeprom(struct dp83816 *dp)
{
	uint16_t *words = eeprom93xx_data(dp->eeprom) + EEPROM_MAC_WORD;
	uint64_t bits = 0;

	for (uint32_t i = 0; i < ETH_ALEN; i++)
		bits |= (uint64_t)dp->conf.macaddr.a[i] << (15 + 8 * i);
	for (uint32_t i = 0; i < 4; i++)
		words[i] = revbit16(bits >> (16 * i));
}

static void realize(PCIDevice *pci, Error **error G_GNUC_UNUSED)
{
	static NetClientInfo backend = {
		.type = NET_CLIENT_DRIVER_NIC,
		.size = sizeof(NICState),
		.can_receive = can_receive,
		.receive = receive,
		.link_status_changed = link_status_changed,
	};
	struct dp83816 *dp = container_of(pci, struct dp83816, pci);

	pci_config_set_interrupt_pin(pci->config, 1);
	memory_region_init_io(&dp->mmio, OBJECT(pci), &dp_mmio_ops, dp,
			      TYPE_DP83816, 4096);
	pci_register_bar(pci, 1, PCI_BASE_ADDRESS_SPACE_MEMORY, &dp->mmio);

	qemu_macaddr_default_if_unset(&dp->conf.macaddr);
	dp->nic = qemu_new_nic(&backend, &dp->conf, TYPE_DP83816, pci->qdev.id,
			       &pci->qdev.mem_reentrancy_guard, dp);
	dp->eeprom = eeprom93xx_new(&pci->qdev, EEPROM_WORDS);
	fill_eeprom(dp);

	dp->wire.timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, dp_wire_timer, dp);
	dp->tx.timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, dp_tx_timer, dp);
	dp_clock_start();
}

static void reset(DeviceState *device)
{
	dp_power_on(container_of(device, struct dp83816, pci.qdev));
}

static void instance_init(Object *object)
{
	((struct dp83816 *)object)->settings.speed = 100;
}

static void class_init(ObjectClass *class, void *data G_GNUC_UNUSED)
{
	static Property properties[] = {
		DEFINE_NIC_PROPERTIES(struct dp83816, conf),
		DEFINE_PROP_END_OF_LIST(),
	};
	PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);
	DeviceClass *device = DEVICE_CLASS(class);

	pci->realize = realize;
	pci->vendor_id = 0x100b;
	pci->device_id = 0x0020;
	pci->class_id = PCI_CLASS_NETWORK_ETHERNET;
	device->reset = reset;
	device->hotpluggable = false;
	device_class_set_props(device, properties);
	dp_add_controls(class);
}

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

QEMU_PLUGIN_EXPORT int
qemu_plugin_install(qemu_plugin_id_t id G_GNUC_UNUSED,
		    const qemu_info_t *info G_GNUC_UNUSED,
		    int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED)
{
	static InterfaceInfo interfaces[] = {
		{ INTERFACE_CONVENTIONAL_PCI_DEVICE },
		{},
	};
	static const TypeInfo type = {
		.name = TYPE_DP83816,
		.parent = TYPE_PCI_DEVICE,
		.instance_size = sizeof(struct dp83816),
		.instance_init = instance_init,
		.class_init = class_init,
		.interfaces = interfaces,
	};

	if (object_type_get_instance_size(TYPE_PCI_DEVICE) !=
	    sizeof(PCIDevice)) {
		error_report(
			"the DP83816 was built for QEMU " QEMU_VERSION
			": upgrade QEMU, delete build/qemu, and run make board");
		return -1;
	}
	type_register_static(&type);
	return 0;
}
