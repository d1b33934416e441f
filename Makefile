# `make help` lists the targets.

VERSION := 0.1.0
BUILD ?= build
ARCH ?= x86_64
ARCHES := x86_64 arm64
# gcc or clang, for the tools and the kernels alike.
COMPILER ?= gcc
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

# Recipes print one short line each; V=1 shows them whole.
Q := $(if $(V),,@)
step = @mkdir -p $(@D) $(if $(V),,&& printf '  %-4s %s\n' $(1) $@)
find_files = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))

# The library's folders, lowest first. Each uses only itself and those before it.
LIBRARY_LAYERS := include base format ring image core rules functions settings glue link
LIBRARY_SOURCES := $(foreach layer,$(LIBRARY_LAYERS),$(wildcard lib/ktrace/$(layer)/*.c))

.PHONY: all clean help
all: ## Build both kernels and the tools

include mk/tools.mk
include $(filter-out mk/tools.mk,$(sort $(wildcard mk/*.mk)))

clean: ## Remove everything built
	rm -rf $(BUILD)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		sort | awk -F'\t' '{ printf "  make %-13s %s\n", $$1, $$2 }'
	@echo
	@echo "  Variables: ARCH=x86_64|arm64  COMPILER=gcc|clang  CMDLINE='...'  BUILD=DIR  V=1"

-include $(call find_files,$(BUILD),*.d)
