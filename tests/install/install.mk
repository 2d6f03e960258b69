# SPDX-License-Identifier: GPL-2.0-only

.PHONY: install-test-inputs
install-test-inputs: all deb dist board-dist $(BUILD)/tests/probe
