# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target. It starts from tests/fuzz/seeds/NAME/ and uses
# tests/fuzz/NAME.dict, where those exist.

FUZZ_SECONDS ?= 300
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_RUNS := $(FUZZ_NAMES:%=fuzz-%)
FUZZ_CPPFLAGS := $(HOST_CPPFLAGS) -DKTRACE_FUNCTIONS=1 -DKTRACE_ASSERTIONS=1
FUZZ_SOURCES := $(sort $(COMMON_SOURCES) $(LIBRARY_SOURCES) \
	$(filter-out %/main.c,$(call find_files,tools,*.c)) \
	$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c)))

# The library compares byte by byte, so tracing its comparisons would take most of the time for
# little gain. The dictionaries have its keywords instead.
$(BUILD)/fuzz/lib/ktrace/%.o: LIBRARY_FLAGS := -include tests/fuzz/library_state.h \
	-fno-sanitize-coverage=trace-cmp
$(BUILD)/fuzz/%.o: %.c
	$(call step,CC)
	$(Q)clang $(FUZZ_CPPFLAGS) $(WARNINGS) $(SANITIZE) -fsanitize=fuzzer-no-link $(LIBRARY_FLAGS) \
		-MMD -MP -c $< -o $@

$(BUILD)/fuzz/all.a: $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/%.o)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/fuzz/bin/%: $(BUILD)/fuzz/tests/fuzz/fuzz_%.o $(BUILD)/fuzz/all.a
	$(call step,LD)
	$(Q)clang $(SANITIZE) -fsanitize=fuzzer $^ -o $@

FUZZ_TIDY := $(addprefix tidy/,$(wildcard tests/fuzz/*.c))
.PHONY: fuzz $(FUZZ_RUNS) $(FUZZ_TIDY)
fuzz: ## Fuzz each parser for FUZZ_SECONDS (300); `make fuzz-NAME` runs one
	@scripts/need-packages.sh build test fuzz
	@$(MAKE) -j$(shell nproc) $(FUZZ_RUNS)

# The corpus, the log and any input that fails stay in $(BUILD)/fuzz/runs/NAME/.
$(FUZZ_RUNS): RUN = $(BUILD)/fuzz/runs/$*
$(FUZZ_RUNS): fuzz-%: $(BUILD)/fuzz/bin/%
	@mkdir -p $(RUN)/corpus
	$(Q)$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(RUN)/ -close_fd_mask=3 \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(RUN)/corpus \
		$(wildcard tests/fuzz/seeds/$*) 2>$(RUN)/log || { tail -n 60 $(RUN)/log; false; }
	@printf '%s\t%s\n' $* "$$(tail -n 1 $(RUN)/log)"

lint-all: $(FUZZ_TIDY)
$(FUZZ_TIDY): tidy/%:
	$(call tidy,$*,$(FUZZ_CPPFLAGS))
