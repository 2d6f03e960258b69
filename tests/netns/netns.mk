# SPDX-License-Identifier: GPL-2.0-only

PROBE_SOURCES := $(filter-out %.bpf.c,$(wildcard tests/netns/tool/*.c))
PROBE_OBJECTS := $(PROBE_SOURCES:%.c=$(BUILD)/%.o)

# The last release with each layout of the maps. upgrade.sh takes over from each, and
# compatibility.sh compares its interface with the newest.
RELEASE_OF_LAYOUT_1 := c4bdfbbc34e9d45787304b4a44de38a6784cc1c2
RELEASE_OF_LAYOUT_2 := 42dda5d3760e37d3ca45838ff0f49a5f90cf33be
RELEASE_OF_LAYOUT_3 := cdf4e8d59d9dd7f8f612a9b8b6325e852363ed14
RELEASE_OF_LAYOUT_4 := 8395c0a05c72b2352fc9310eb77ae1a91466008b
OLD_RELEASES := $(if $(shell git cat-file -t $(RELEASE_OF_LAYOUT_1) 2>/dev/null),\
	$(patsubst %,$(BUILD)/tests/layout-%/build/xnat,1 2 3 4))

.PHONY: netns-tools
netns-tools: $(BUILD)/tests/probe $(BUILD)/tests/foreign.bpf.o $(OLD_RELEASES) \
	$(BUILD)/tests/promtool $(BUILD)/tests/few_queues.so

$(BUILD)/tests/layout-%/build/xnat:
	mkdir -p $(BUILD)/tests/layout-$*
	git archive $(RELEASE_OF_LAYOUT_$*) | tar -x -C $(BUILD)/tests/layout-$*
	$(MAKE) -C $(BUILD)/tests/layout-$* BUILD=build CFLAGS=-O0

# Debian 12 has it only in the server's package, which would start the server.
$(BUILD)/tests/promtool:
	mkdir -p $@.d
	cd $@.d && apt-get download -qq -o APT::Sandbox::User=root prometheus
	dpkg-deb --fsys-tarfile $@.d/*.deb | tar -xO ./usr/bin/promtool >$@
	chmod +x $@
	rm -r $@.d

$(BUILD)/tests/probe: $(PROBE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/tests/few_queues.so: $(BUILD)/tests/netns/mock/few_queues.o
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^
$(BUILD)/tests/netns/mock/few_queues.o: HOST_FLAGS += -fPIC

$(BUILD)/tests/foreign.bpf.o: tests/netns/tool/foreign.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) $(BPF_CFLAGS) -c -o $@ $<

-include $(PROBE_OBJECTS:.o=.d)
