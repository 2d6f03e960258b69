# SPDX-License-Identifier: GPL-2.0-only

# A variant of the build is this file with another BUILD, CC and flags.
BUILD      ?= build
BPF_BUILD  ?= build/bpf
CLANG      ?= clang
LLVM_STRIP ?= llvm-strip
PKG_CONFIG ?= pkg-config
CFLAGS     ?= -O2 -g
BPF_CFLAGS ?= -O2
# Where `forward add --keep` writes. It must outlast a reboot.
STATE_DIRECTORY := /var/lib/xnat
# WERROR=1 makes every warning an error.
WERROR     ?=

VERSION  := $(shell sh scripts/version)
PACKAGES := libxdp libbpf libnl-route-3.0 libnl-genl-3.0 libnl-nf-3.0 json-c inih zlib
WARNINGS := -Wall -Wextra -Wshadow -Wundef -Wvla -Wformat=2 -Wwrite-strings \
	-Wstrict-prototypes $(if $(WERROR),-Werror)

HOST_FLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-Iinclude -Iloader $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) \
	$(WARNINGS) -Wmissing-prototypes -Wpointer-arith
LDLIBS ?= $(shell $(PKG_CONFIG) --libs $(PACKAGES))

# For BPF, clang does not search the folder in which Debian keeps <asm/types.h>.
MULTIARCH_INCLUDE = $(shell $(CLANG) -v -fsyntax-only -x c /dev/null 2>&1 | grep '^ /usr/include/')

# v3 has the 32-bit operations that halve the cost on i386, whose JIT does not
# know all of v4. The objects are the same for every little-endian machine.
# Linux 6.1 refuses a loop that closes by falling through, which is what block
# placement makes of many.
BPF_SOURCE = .
BPF_FLAGS = -target bpfel -mcpu=v3 -std=gnu11 -g -ffreestanding -fno-strict-aliasing \
	-Iinclude -iquote bpf \
	-mllvm -disable-block-placement \
	$(MULTIARCH_INCLUDE:%=-idirafter %) \
	-fdebug-prefix-map=$(CURDIR)=$(BPF_SOURCE) $(WARNINGS)

BPF_OBJECTS    := $(patsubst bpf/prog/%.c,$(BPF_BUILD)/%.o,$(wildcard bpf/prog/*.bpf.c))
LOADER_SOURCES := $(wildcard loader/*/*.c loader/*/*/*.c)
LOADER_OBJECTS := $(LOADER_SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(BUILD)/xnat

$(BUILD)/xnat: $(LOADER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/loader/datapath/objects.o: $(BPF_OBJECTS)
$(BUILD)/loader/state/kept.o: HOST_FLAGS += -DSTATE_DIRECTORY='"$(STATE_DIRECTORY)"'
$(BUILD)/loader/datapath/objects.o: HOST_FLAGS += -DBPF_BUILD='"$(BPF_BUILD)"'

# The stamp's name holds the version, so only a new one rebuilds anything.
$(BUILD)/loader/util/version.o: $(BUILD)/version-$(VERSION).stamp
$(BUILD)/loader/util/version.o: HOST_FLAGS += -DXNAT_VERSION='"$(VERSION)"'
$(BUILD)/version-$(VERSION).stamp:
	@mkdir -p $(@D)
	@rm -f $(BUILD)/version-*.stamp
	@touch $@

# Stripping drops DWARF and keeps BTF. The programs' line numbers would cost
# the board 400 KB, and the lines' text, which clang copies if it finds the source,
# 200 KB. BPF_LINES=1 keeps them, for the verifier's log. libxdp needs the XDP objects'
# numbers, as they share a section with the functions' types.
$(BPF_OBJECTS): BPF_SOURCE := $(if $(BPF_LINES),.,/dev/null)
$(BPF_BUILD)/tc.bpf.o $(BPF_BUILD)/control.bpf.o: STRIP_FLAGS := $(if $(BPF_LINES),,-R .BTF.ext -R .rel.BTF.ext)
$(BPF_BUILD)/%.bpf.o: bpf/prog/%.bpf.c scripts/clear-spills.awk
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) $(BPF_CFLAGS) -MMD -MP -MT $@ -S -o $(@:.o=.s) $<
	awk -f scripts/clear-spills.awk $(@:.o=.s) $(@:.o=.s) >$(@:.o=.cleared.s)
	$(CLANG) -target bpfel -mcpu=v3 -c -o $@ $(@:.o=.cleared.s)
	$(LLVM_STRIP) -g $(STRIP_FLAGS) $@

clean:
	rm -rf build

include $(wildcard scripts/*.mk scripts/*/*.mk tests/*/*.mk)
-include $(LOADER_OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
