# Host tools: each folder of tools/ but common/ is one program. Every host source is built twice,
# as shipped and under sanitizers for the tests.

TOOLS := $(filter-out common,$(notdir $(wildcard tools/*)))
# The parts of lib/ktrace that need no port.
PORTLESS_SOURCES := $(wildcard $(addprefix lib/ktrace/,base/arithmetic.c base/bytes.c base/checksum.c \
	base/conversion.c base/span.c base/text.c format/decode.c format/frame.c format/record.c ring/ring_read.c image/reader.c image/recover.c \
	settings/keys.c glue/options.c glue/compound.c glue/command_line.c))
COMMON_SOURCES := $(call find_files,tools/common bootopts,*.c) $(PORTLESS_SOURCES)

HOST_CPPFLAGS := -std=c11 -D_GNU_SOURCE -DKTRACE_VERSION='"$(VERSION)"' -I. -Ilib -Itools
CFLAGS ?= -O2 -g
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# $(1): object folder, $(2): program folder, $(3): flags
define host_build
$(1)/%.o: %.c
	$$(call step,CC)
	$$(Q)$$(COMPILER) $$(HOST_CPPFLAGS) $$(WARNINGS) $(3) -MMD -MP -c $$< -o $$@

$(1)/common.a: $$(COMMON_SOURCES:%.c=$(1)/%.o)
	$$(call step,AR)
	$$(Q)rm -f $$@ && $$(AR) qcs $$@ $$^

$$(TOOLS:%=$(2)/%): $(2)/%: $$$$(call objects_of,$(1),tools/$$$$*) $(1)/common.a
	$$(call step,LD)
	$$(Q)$$(COMPILER) $(3) $$(LDFLAGS) $$^ -o $$@
endef
objects_of = $(patsubst %.c,$(1)/%.o,$(call find_files,$(2),*.c))

$(eval $(call host_build,$(BUILD)/host,$(BUILD)/bin,$(CFLAGS)))
$(eval $(call host_build,$(BUILD)/sanitized,$(BUILD)/sanitized/bin,$(SANITIZE)))

.PHONY: tools
all: tools
tools: $(TOOLS:%=$(BUILD)/bin/%)

# Under this name, ktrace-ctl takes the command line of Perfetto's tracebox.
tools: $(BUILD)/bin/tracebox
$(BUILD)/bin/tracebox: | $(BUILD)/bin/ktrace-ctl
	$(call step,LN)
	$(Q)ln -sf ktrace-ctl $@
