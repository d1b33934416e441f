# The x86_64 kernel with GRUB, for a CD or a USB stick, on BIOS and on UEFI.

ISO := $(BUILD)/ktrace.iso

.PHONY: iso
iso: ## Install what is missing, and make build/ktrace.iso, which boots the x86_64 kernel on a PC
	@scripts/need-packages.sh tools x86_64 iso
	@$(MAKE) -j$(shell nproc) $(ISO)

$(ISO): $(BUILD)/x86_64/kernel.elf arch/x86_64/grub.cfg
	$(call step,ISO)
	$(Q)$(shell command -v grub2-mkrescue || echo grub-mkrescue) --fonts= --locales= --themes= -o $@ \
		/boot/kernel.elf=$< /boot/grub/grub.cfg=arch/x86_64/grub.cfg 2>$@.log || { cat $@.log; false; }
