# Each tests/unit/library/test_NAME.c tests lib/ktrace in process, on the simulated target of rig.h.

LIBRARY_TEST_FLAGS := -DKTRACE_FUNCTIONS=1 -DKTRACE_ASSERTIONS=1
LIBRARY_TEST_NAMES := $(basename $(wildcard tests/unit/library/test_*.c))
LIBRARY_TESTS := $(LIBRARY_TEST_NAMES:%=$(BUILD)/rig/%)
COVERAGE_TESTS := $(LIBRARY_TEST_NAMES:%=$(BUILD)/coverage/%)

# $(1): object folder, $(2): flags, $(3): the build of the host's code to link
define rig_build
$(1)/%.o: %.c
	$$(call step,CC)
	$$(Q)$$(COMPILER) $$(HOST_CPPFLAGS) $(LIBRARY_TEST_FLAGS) $$(WARNINGS) $(2) -MMD -MP -c $$< -o $$@

$(LIBRARY_TEST_NAMES:%=$(1)/%): %: %.o $(1)/tests/unit/library/rig.o \
		$(LIBRARY_SOURCES:%.c=$(1)/%.o) $(BUILD)/$(3)/common.a
	$$(call step,LD)
	$$(Q)$$(COMPILER) $(2) $$^ -lcmocka -pthread -o $$@
endef

$(eval $(call rig_build,$(BUILD)/rig,$(SANITIZE),sanitized))
$(eval $(call rig_build,$(BUILD)/coverage,-O0 --coverage,host))

test-unit: $(LIBRARY_TESTS)
tidy/tests/unit/library/%: HOST_CPPFLAGS += $(LIBRARY_TEST_FLAGS)

# The translation of boot options has its test in tests/unit/test_bootopts.c.
$(BUILD)/coverage/test_bootopts: $(patsubst %.c,$(BUILD)/coverage/%.o,tests/unit/test_bootopts.c \
		$(wildcard bootopts/*.c) $(PORTLESS_SOURCES))
	$(call step,LD)
	$(Q)$(COMPILER) --coverage $^ -lcmocka -o $@

.PHONY: coverage
coverage: $(COVERAGE_TESTS) $(BUILD)/coverage/test_bootopts ## Print the share of the library's lines that cmocka reaches (gcc)
	$(Q)find $(BUILD)/coverage -name '*.gcda' -delete
	$(Q)set -e; for test in $^; do $$test >$(BUILD)/coverage/log 2>&1; done
	$(Q)gcov -n $(LIBRARY_SOURCES:%.c=$(BUILD)/coverage/%.o) 2>/dev/null | awk -F"[':]|% of " ' \
		/^File/ { file = $$2 } \
		/^Lines/ && file ~ /\.c$$/ { printf "%6.1f%% %s\n", $$2, file; run += $$2 * $$3; all += $$3 } \
		/^Lines/ { file = "" } \
		END { printf "%6.1f%% of %d lines\n", run / all, all }'
