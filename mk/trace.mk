BOOT_TRACE := $(BUILD)/boot.ktrace

.PHONY: trace
trace: ## Install what is missing, boot with all groups on, and write and explain the trace
	$(if $(KERNEL_$(ARCH)),,$(error ARCH is '$(ARCH)'; it must be one of: $(ARCHES)))
	@scripts/need-packages.sh tools $(ARCH)
	@$(MAKE) -j$(shell nproc) tools $(KERNEL_$(ARCH))
	$(BUILD)/bin/ktrace-ctl boot --arch $(ARCH) --smp 4 --append ktrace.grpmask=0xFFF -o $(BOOT_TRACE)
	$(BUILD)/bin/ktrace-dump -o $(BOOT_TRACE:.ktrace=.pftrace) $(BOOT_TRACE)
	@echo
	@echo "As text:      $(BUILD)/bin/ktrace-dump $(BOOT_TRACE) | less"
	@echo "In Perfetto:  open $(BOOT_TRACE:.ktrace=.pftrace) at https://ui.perfetto.dev"
	@echo
	@$(BUILD)/bin/ktrace-dump report $(BOOT_TRACE)
