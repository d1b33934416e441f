SOURCE_FOLDERS := arch bootopts examples kernel lib scripts tests tools user
C_FILES := $(call find_files,$(SOURCE_FOLDERS),*.[ch])
PYTHON_FILES := $(call find_files,$(SOURCE_FOLDERS),*.py)
SHELL_FILES := $(call find_files,$(SOURCE_FOLDERS),*.sh) $(wildcard .ci/run)
# The kernel's and the fuzzers' makefiles add tidy/FILE targets of their own.
HOST_TIDY := $(addprefix tidy/,$(call find_files,bootopts tools tests/unit tests/ring,*.c) \
	tests/bench/long_trace.c)
PORT_TIDY := $(addprefix tidy/,$(wildcard examples/*/*.c examples/*/*/*.c lib/ktrace/freertos/*.c \
	tests/portable/*.c tests/bench/port/*.c \
	tests/bench/peers/linux_init.c))

.PHONY: lint lint-all lint-scripts lint-format lint-layers format $(HOST_TIDY) $(PORT_TIDY)
lint: ## Install what is missing, then check C, Python and shell
	@scripts/need-packages.sh build test lint
	@$(MAKE) -j$(shell nproc) lint-all

lint-all: lint-format lint-layers lint-scripts $(HOST_TIDY) $(PORT_TIDY)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

TOOL_LAYERS := base image read analysis export target
# The boot and the table of syscalls use kernel/trace/, which uses the rest of the kernel.
KERNEL_TOP := kernel/main.c kernel/entry.c kernel/syscall.c
commas = $(subst $(space),$(comma),$(strip $(1)))

lint-layers: $(KERNEL_x86_64) $(BUILD)/host/common.a
	$(Q)scripts/check-layers.sh $(BUILD)/x86_64 $(LIBRARY_LAYERS:%=lib/ktrace/%) bootopts
	$(Q)scripts/check-layers.sh $(BUILD)/host $(TOOL_LAYERS:%=tools/common/%)
	$(Q)scripts/check-layers.sh $(BUILD)/x86_64 \
		$(call commas,$(filter-out $(KERNEL_TOP),$(wildcard kernel/*.[ch]))) \
		kernel/trace

lint-scripts:
	$(Q)flake8 $(PYTHON_FILES)
	$(Q)mypy --cache-dir=$(BUILD)/mypy $(filter-out tests/system/%,$(PYTHON_FILES))
	$(Q)shellcheck $(SHELL_FILES)

tidy = $(Q)clang-tidy --quiet --header-filter='.*' $(1) -- -fno-caret-diagnostics $(2)

tidy/tests/ring/%: HOST_CPPFLAGS += -DKTRACE_CONFIG='"mutants.h"' -Itests/ring
$(HOST_TIDY): tidy/%:
	$(call tidy,$*,$(HOST_CPPFLAGS))

tidy/tests/bench/port/ktrace_writer.c: PORT_FLAGS := -Itests/bench/port \
	-DKTRACE_CONFIG='"host_port.h"'
M3_FLAGS := -ffreestanding --target=thumbv7m-none-eabi -Iexamples/cortex-m3 \
	-DKTRACE_CONFIG='"ktrace_config.h"'
tidy/examples/cortex-m3/%: PORT_FLAGS := $(M3_FLAGS)
tidy/examples/cortex-m3/rtos/% tidy/lib/ktrace/freertos/% tidy/tests/bench/port/cortex_m3.c: \
	PORT_FLAGS := -Iexamples/cortex-m3/rtos -Ilib/ktrace/freertos $(M3_FLAGS) -DROUND=0 \
	-DTIME_MASKING=1
tidy/examples/riscv64/%: PORT_FLAGS := -ffreestanding --target=riscv64-unknown-elf \
	-Iexamples/riscv64 -Ilib/ktrace/arch/riscv64 -DKTRACE_CONFIG='"ktrace_config.h"'
$(PORT_TIDY): tidy/%:
	$(call tidy,$*,-Ilib/ktrace/include $(PORT_FLAGS))

format: ## Reformat the C sources
	clang-format -i $(C_FILES)
