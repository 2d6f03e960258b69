# SPDX-License-Identifier: GPL-2.0-only

.PHONY: install-test-inputs
install-test-inputs: all deb deb-dkms dist board-dist $(BUILD)/tests/probe \
	$(BUILD)/tests/packet-test build/linux/6.1/recipe
