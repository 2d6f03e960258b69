// SPDX-License-Identifier: GPL-2.0-only
/* The chip as bus master. */
#include "dp83816.h"

bool dp_dma(struct dp83816 *dp, uint32_t address, void *bytes, uint32_t size,
	    DMADirection direction)
{
	if (address && pci_dma_rw(&dp->pci, address, bytes, size, direction,
				  MEMTXATTRS_UNSPECIFIED) == MEMTX_OK)
		return true;
	dp_misuse(dp, "DMA was aimed at no memory");
	return false;
}

bool dp_read_descriptor(struct dp83816 *dp, uint32_t address,
			struct dp_descriptor *descriptor)
{
	if (!dp_dma(dp, address, descriptor, sizeof(*descriptor),
		    DMA_DIRECTION_TO_DEVICE))
		return false;
	le32_to_cpus(&descriptor->link);
	le32_to_cpus(&descriptor->cmdsts);
	le32_to_cpus(&descriptor->buffer);
	return true;
}

/* In one store, and after the buffer, since a CPU may be watching. */
void dp_write_status(struct dp83816 *dp, uint32_t address, uint32_t cmdsts)
{
	smp_wmb();
	address_space_stl_le(pci_get_address_space(&dp->pci),
			     address + offsetof(struct dp_descriptor, cmdsts),
			     cmdsts, MEMTXATTRS_UNSPECIFIED, NULL);
}
