BOOT_TRACE := $(BUILD)/boot.ktrace

.PHONY: trace bench
trace: ## Install what is missing, boot with all groups on, and write and explain the trace
	$(if $(KERNEL_$(ARCH)),,$(error ARCH is '$(ARCH)'; it must be one of: $(ARCHES)))
	@scripts/need-packages.sh build
	@$(MAKE) -j$(shell nproc) tools $(KERNEL_$(ARCH))
	$(BUILD)/bin/ktrace-ctl boot --arch $(ARCH) --smp 4 --append ktrace.grpmask=0xFFF -o $(BOOT_TRACE)
	$(BUILD)/bin/ktrace-dump -o $(BOOT_TRACE:.ktrace=.pftrace) $(BOOT_TRACE)
	@echo
	@echo "As text:      $(BUILD)/bin/ktrace-dump $(BOOT_TRACE) | less"
	@echo "In Perfetto:  open $(BOOT_TRACE:.ktrace=.pftrace) at https://ui.perfetto.dev"
	@echo
	@$(BUILD)/bin/ktrace-dump report $(BOOT_TRACE)

bench: ## Measure every figure of docs/performance.md, as name<TAB>value lines
	@scripts/need-packages.sh build bench >&2
	@$(MAKE) -j$(shell nproc) all >&2
	@set -e; for bench in tests/bench/bench_*.py; do \
		KTRACE_BUILD=$(abspath $(BUILD)) python3 $$bench; \
	done
