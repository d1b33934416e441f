SOURCE_FOLDERS := arch bootopts examples kernel lib scripts tests tools user
C_FILES := $(call find_files,$(SOURCE_FOLDERS),*.[ch])
PYTHON_FILES := $(call find_files,$(SOURCE_FOLDERS),*.py)
SHELL_FILES := $(call find_files,$(SOURCE_FOLDERS),*.sh) $(wildcard .ci/run)
# Other makefiles add tidy/FILE targets for the code that needs other flags.
HOST_TIDY := $(addprefix tidy/,$(call find_files,bootopts tools tests/unit,*.c))

.PHONY: lint lint-all lint-scripts lint-format format $(HOST_TIDY)
lint: ## Install what is missing, then check C, Python and shell
	@scripts/need-packages.sh build test lint
	@$(MAKE) -j$(shell nproc) lint-all

lint-all: lint-format lint-scripts $(HOST_TIDY)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	$(Q)flake8 $(PYTHON_FILES)
	$(Q)mypy --cache-dir=$(BUILD)/mypy $(filter-out tests/system/%,$(PYTHON_FILES))
	$(Q)shellcheck $(SHELL_FILES)

tidy = $(Q)clang-tidy --quiet --header-filter='.*' $(1) -- -fno-caret-diagnostics $(2)

$(HOST_TIDY): tidy/%:
	$(call tidy,$*,$(HOST_CPPFLAGS))

format: ## Reformat the C sources
	clang-format -i $(C_FILES)
