# The kernels, each one file with its user programs inside.

TRIPLE_x86_64 := x86_64-linux-gnu
TRIPLE_arm64 := aarch64-linux-gnu
$(foreach arch,$(ARCHES),$(eval PREFIX_$(arch) := $(shell scripts/tool-prefix.sh $(arch))))
KERNEL_x86_64 := $(BUILD)/x86_64/kernel.elf
KERNEL_arm64 := $(BUILD)/arm64/kernel.img

PACKS := lib/ktrace/arch
CLANG := $(findstring clang,$(COMPILER))
target_cc = $(if $(CLANG),$(COMPILER) --target=$(TRIPLE_$(1)),$(PREFIX_$(1))gcc)
target_ld = $(if $(CLANG),ld.lld,$(PREFIX_$(1))ld) -z max-page-size=4096 -z noexecstack

TARGET_CFLAGS := -std=c11 -O2 -gdwarf-4 -ffreestanding -fno-pic -fno-pie -fno-stack-protector \
	-fno-asynchronous-unwind-tables -fno-unwind-tables -mgeneral-regs-only -I. -Ilib
TARGET_CFLAGS_x86_64 := -Iarch/x86_64 -I$(PACKS)/x86_64 -mno-red-zone -fcf-protection=none
TARGET_CFLAGS_arm64 := -Iarch/arm64 -I$(PACKS)/arm64 -mno-outline-atomics -mbranch-protection=none
KERNEL_ONLY_CFLAGS := -DKTRACE_CONFIG='"kernel/ktrace_port.h"' -fno-omit-frame-pointer \
	-falign-functions=16
KERNEL_ONLY_CFLAGS_x86_64 := -mcmodel=kernel

# A traced function keeps its name, its arguments and the calling convention's freedom to use
# registers, and has a frame for backtraces.
TRACED_CFLAGS := -mno-omit-leaf-frame-pointer $(if $(CLANG),,-fno-ipa-ra -fno-ipa-sra -fno-ipa-cp \
	-fno-ipa-icf -fno-partial-inlining -fno-reorder-blocks-and-partition)
TRACED_CFLAGS_x86_64 := -fpatchable-function-entry=5
TRACED_CFLAGS_arm64 := -fpatchable-function-entry=2
TRACER_CFLAGS := -momit-leaf-frame-pointer \
	$(if $(CLANG),,-fno-reorder-blocks-and-partition -fno-section-anchors)

# Objects named *.tracer.o and *.untraced.o have no function sites.
tracer_sources = $(LIBRARY_SOURCES) kernel/events.c kernel/trace/inspect.c arch/$(1)/text.c \
	$(PACKS)/$(1)/ktrace_trampolines.S
untraced_sources = kernel/entry.c kernel/panic.c kernel/string.c kernel/programs.S \
	arch/$(1)/cpu.c arch/$(1)/boot.S arch/$(1)/entry.S
kernel_sources = $(sort $(wildcard kernel/*.c kernel/trace/*.c arch/$(1)/*.c bootopts/*.c) \
	$(call tracer_sources,$(1)) $(call untraced_sources,$(1)))
kernel_object = $(BUILD)/$(1)/$(basename $(2))$(if $(filter $(2),$(call tracer_sources,$(1))),.tracer)$(if \
	$(filter $(2),$(call untraced_sources,$(1))),.untraced).o
kernel_objects = $(foreach source,$(call kernel_sources,$(1)),$(call kernel_object,$(1),$(source)))

PROGRAMS := $(basename $(notdir $(wildcard user/*.c)))
USER_LIBRARY := $(wildcard user/lib/*.c) kernel/string.c \
	$(addprefix lib/ktrace/,base/bytes.c base/checksum.c base/conversion.c base/span.c base/text.c format/frame.c format/record.c \
	link/link.c)

comma := ,
space := $(subst ,, )

# Rewritten only when the text changes, so that the kernels are rebuilt just then.
define remember
@mkdir -p $(@D); printf '%s' "$$$(1)" | cmp -s - $@ || printf '%s' "$$$(1)" >$@
endef
export BUILT_IN_CMDLINE := $(value CMDLINE)
export KERNEL_BUILD_FLAGS := $(COMPILER) $(KERNEL_CFLAGS) $(TRACED_CFLAGS) $(TRACER_CFLAGS) $(PROGRAMS)
.PHONY: always kernels

define kernel_build
$(1)_CC := $(call target_cc,$(1)) $(TARGET_CFLAGS) $(TARGET_CFLAGS_$(1)) $(WARNINGS)
$(1)_KERNEL_CC := $$($(1)_CC) $(KERNEL_ONLY_CFLAGS) $(KERNEL_ONLY_CFLAGS_$(1)) $(KERNEL_CFLAGS)
$(1)_OBJECTS := $(call kernel_objects,$(1))
$(1)_LINK = $(call target_ld,$(1)) -T $(BUILD)/$(1)/kernel.ld $$(filter %.o,$$^) -o $$@

$(BUILD)/$(1)/flags.txt: always
	$$(call remember,KERNEL_BUILD_FLAGS)
$(BUILD)/$(1)/cmdline.txt: always
	$$(call remember,BUILT_IN_CMDLINE)
$$($(1)_OBJECTS): $(BUILD)/$(1)/flags.txt

$(BUILD)/$(1)/%.o: %.c
	$$(call step,CC)
	$(Q)$$($(1)_KERNEL_CC) $(TRACED_CFLAGS) $(TRACED_CFLAGS_$(1)) -MMD -MP -c $$< -o $$@
$(foreach kind,tracer untraced,$(foreach extension,c S,
$(BUILD)/$(1)/%.$(kind).o: %.$(extension)
	$$(call step,CC)
	$(Q)$$($(1)_KERNEL_CC) $(TRACER_CFLAGS) $$(FILE_FLAGS) -MMD -MP -c $$< -o $$@
))

$(BUILD)/$(1)/kernel/programs.untraced.o: $(PROGRAMS:%=$(BUILD)/$(1)/%.elf) $(BUILD)/$(1)/cmdline.txt
$(BUILD)/$(1)/kernel/programs.untraced.o: private FILE_FLAGS := -Wa,-I$(BUILD)/$(1) \
	-DPROGRAMS=$(subst $(space),$(comma),$(PROGRAMS))

$(BUILD)/$(1)/%.user.o: %.c $(BUILD)/$(1)/flags.txt
	$$(call step,CC)
	$(Q)$$($(1)_CC) -ffunction-sections -fno-omit-frame-pointer -MMD -MP -c $$< -o $$@

$(PROGRAMS:%=$(BUILD)/$(1)/%.elf): $(BUILD)/$(1)/%.elf: $(BUILD)/$(1)/user/%.user.o \
		$(USER_LIBRARY:%.c=$(BUILD)/$(1)/%.user.o) user/lib/user.ld
	$$(call step,LD)
	$(Q)$(call target_ld,$(1)) -S --gc-sections -T user/lib/user.ld $$(filter %.o,$$^) -o $$@

$(BUILD)/$(1)/kernel.ld: kernel/kernel.ld arch/$(1)/addresses.h
	$$(call step,CPP)
	$(Q)$(call target_cc,$(1)) -E -P -x c -Iarch/$(1) $$< -o $$@

# Linked twice: the first time to learn the symbols that the second carries.
$(BUILD)/$(1)/no-symbols.o: $(PACKS)/symbols.sh
	$$(call step,SYM)
	$(Q)$(PACKS)/symbols.sh | $(call target_cc,$(1)) -x assembler -c - -o $$@
$(BUILD)/$(1)/first.elf: $$($(1)_OBJECTS) $(BUILD)/$(1)/no-symbols.o $(BUILD)/$(1)/kernel.ld
	$$(call step,LD)
	$(Q)$$($(1)_LINK)
$(BUILD)/$(1)/symbols.o: $(BUILD)/$(1)/first.elf
	$$(call step,SYM)
	$(Q)$(PACKS)/symbols.sh $(PREFIX_$(1))nm $$< $(BUILD)/$(1)/ $$($(1)_OBJECTS) | \
		$(call target_cc,$(1)) -x assembler -c - -o $$@
$(BUILD)/$(1)/kernel.elf: $$($(1)_OBJECTS) $(BUILD)/$(1)/symbols.o $(BUILD)/$(1)/kernel.ld
	$$(call step,LD)
	$(Q)$$($(1)_LINK)
	$(Q)scripts/check-sites.sh '$(PREFIX_$(1))' $$@

$(1)_TIDY := $(addprefix tidy/,$(wildcard arch/$(1)/*.c))
endef

$(foreach arch,$(ARCHES),$(eval $(call kernel_build,$(arch))))

$(KERNEL_arm64): $(BUILD)/arm64/kernel.elf
	$(call step,COPY)
	$(Q)$(PREFIX_arm64)objcopy -O binary $< $@

all: kernels
kernels: $(KERNEL_x86_64) $(KERNEL_arm64)

# Portable code is checked once, as x86_64.
x86_64_TIDY += $(addprefix tidy/,$(LIBRARY_SOURCES) $(wildcard kernel/*.c kernel/trace/*.c user/*.c user/lib/*.c))
.PHONY: $(x86_64_TIDY) $(arm64_TIDY)
lint-all: $(x86_64_TIDY) $(arm64_TIDY)
tidy_target = $(call tidy,$*,--target=$(TRIPLE_$(1)) $(TARGET_CFLAGS) $(TARGET_CFLAGS_$(1)) \
	$(KERNEL_ONLY_CFLAGS))
$(x86_64_TIDY): tidy/%:
	$(call tidy_target,x86_64)
$(arm64_TIDY): tidy/%:
	$(call tidy_target,arm64)
