# SPDX-License-Identifier: GPL-2.0-only

# FUZZ_FLAGS are libFuzzer's. What it learns stays in FUZZ_BUILD/corpus for the
# next run, and an input that fails is saved as FUZZ_BUILD/crash-*.
FUZZ_BUILD := build/fuzz
FUZZ_FLAGS ?= -max_total_time=60
FUZZ_OBJECTS := $(BUILD)/tests/fuzz/settings.o $(BUILD)/loader/util/report.o \
	$(filter $(BUILD)/loader/config/%,$(LOADER_OBJECTS))

.PHONY: fuzz
fuzz:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=$(CLANG) LDFLAGS=-fsanitize=fuzzer \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		$(FUZZ_BUILD)/settings-fuzzer
	@mkdir -p $(FUZZ_BUILD)/corpus
	$(FUZZ_BUILD)/settings-fuzzer -dict=tests/fuzz/settings.dict -timeout=20 \
		-artifact_prefix=$(FUZZ_BUILD)/ $(FUZZ_FLAGS) \
		$(FUZZ_BUILD)/corpus tests/fuzz/seeds

$(BUILD)/settings-fuzzer: $(FUZZ_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(BUILD)/tests/fuzz/settings.d
