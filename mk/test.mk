# Each tests/unit/test_NAME.c is a cmocka program; tests/system/ drives the built commands.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/sanitized/%,$(wildcard tests/unit/test_*.c))

$(UNIT_TESTS): %: %.o $(BUILD)/sanitized/common.a
	$(call step,LD)
	$(Q)$(COMPILER) $(SANITIZE) $(filter %.o,$^) $(filter %.a,$^) -lcmocka -pthread -o $@

$(BUILD)/sanitized/tests/unit/test_native_log: \
	$(addprefix $(BUILD)/sanitized/tools/fdrd/,log.o native_log.o rotate.o)

# The system tests spend half their time waiting for QEMU, so two files run at once.
TEST_WORKERS ?= 2

.PHONY: test test-unit test-system
test: ## Install what is missing, then run every test
	@scripts/need-packages.sh build iso test
	@$(MAKE) -j$(shell nproc) all $(UNIT_TESTS) $(LIBRARY_TESTS) $(TOOLS:%=$(BUILD)/sanitized/bin/%)
	@$(MAKE) test-unit test-system

test-unit: $(UNIT_TESTS) ## Run the cmocka tests, under ASan and UBSan
	@set -e; for test in $^; do $$test; done

# The tests run make as a user would, so they take no flags from this one. The links let
# the sanitized ktrace-ctl find the kernels.
test-system: all $(TOOLS:%=$(BUILD)/sanitized/bin/%) ## Run the QEMU and tool tests; K=WORD picks some
	$(Q)ln -sf $(ARCHES:%=../%) $(BUILD)/sanitized/
	MAKEFLAGS= KTRACE_BUILD=$(abspath $(BUILD)) KTRACE_TOOLS=$(abspath $(BUILD))/sanitized/bin \
		pytest-3 -q -n $(TEST_WORKERS) --dist loadfile $(if $(K),-k '$(K)')
