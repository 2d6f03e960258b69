# SPDX-License-Identifier: GPL-2.0-only

# driver/Makefile describes the variables. A relative path is meant from here.
DRIVER_MAKE = $(MAKE) --no-print-directory -C driver \
	$(foreach name,KDIR STOCK OUT INSTALL_MOD_PATH,$(if $($(name)),$(name)='$(abspath $($(name)))'))

.PHONY: driver install-driver uninstall-driver

driver:
	+@$(DRIVER_MAKE) module

install-driver uninstall-driver:
	+@$(DRIVER_MAKE) $(@:-driver=)
