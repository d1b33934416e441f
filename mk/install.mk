# The tools find the kernels at ../lib/ktrace/ARCH/ from where they are, so a tree may be moved.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)

# SOURCE:DESTINATION, under PREFIX.
INSTALLED_PROGRAMS := $(foreach tool,$(TOOLS),$(BUILD)/bin/$(tool):bin/$(tool))
INSTALLED_DATA := \
	$(BUILD)/x86_64/kernel.elf:lib/ktrace/x86_64/kernel.elf \
	$(BUILD)/arm64/kernel.img:lib/ktrace/arm64/kernel.img \
	$(foreach arch,x86_64 arm64,$(BUILD)/$(arch)/hotspots.elf:lib/ktrace/$(arch)/hotspots.elf) \
	$(DIST)/ktrace.h:include/ktrace/ktrace.h \
	$(DIST)/ktrace.c:share/ktrace/ktrace.c \
	$(foreach file,$(DIST)/ktrace.h $(DIST_PACKS),$(file):$(file:$(DIST)/%=share/ktrace/%)) \
	$(BUILD)/libktrace.a:lib/libktrace.a \
	$(foreach page,$(wildcard docs/man/*.[1-8]),\
		$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(foreach tool,$(TOOLS) tracebox,tools/common/completion.bash:share/bash-completion/completions/$(tool))
# These name the prefix, which they spell /usr/local.
INSTALLED_TEMPLATES := \
	lib/ktrace.pc:lib/pkgconfig/ktrace.pc \
	$(call find_files,tools,fdr.service):lib/systemd/system/fdr.service
INSTALLED := $(INSTALLED_PROGRAMS) $(INSTALLED_DATA) $(INSTALLED_TEMPLATES)

source_of = $(firstword $(subst :, ,$(1)))
destination_of = '$(INSTALL_ROOT)/$(lastword $(subst :, ,$(1)))'
# $(1): a command that copies its first argument to its second, $(2): the files
install_each = $(foreach file,$(2),$(1) $(call source_of,$(file)) $(call destination_of,$(file)) &&) :

$(BUILD)/libktrace.a: $(DIST_LIBRARY)
	$(call step,CC)
	$(Q)$(COMPILER) $(CFLAGS) -fPIC -c $(DIST)/ktrace.c -o $(BUILD)/libktrace.o
	$(Q)rm -f $@ && $(AR) qcs $@ $(BUILD)/libktrace.o

.PHONY: install uninstall
install: $(foreach file,$(INSTALLED),$(call source_of,$(file))) ## Install under PREFIX (/usr/local) and DESTDIR
	$(Q)$(call install_each,install -D -m 755,$(INSTALLED_PROGRAMS))
	$(Q)$(call install_each,install -D -m 644,$(INSTALLED_DATA) $(INSTALLED_TEMPLATES))
	$(Q)sed -i 's|/usr/local|$(PREFIX)|; s|@VERSION@|$(VERSION)|' \
		$(foreach file,$(INSTALLED_TEMPLATES),$(call destination_of,$(file)))
	$(Q)ln -sf ktrace-ctl '$(INSTALL_ROOT)/bin/tracebox'
	@echo 'Installed in $(INSTALL_ROOT)'

uninstall: ## Remove what install put there
	$(Q)rm -f '$(INSTALL_ROOT)/bin/tracebox' $(foreach file,$(INSTALLED),$(call destination_of,$(file)))
	$(Q)for folder in $(ARCHES:%=lib/ktrace/%) lib/ktrace include/ktrace \
		$(sort $(dir $(DIST_PACKS:$(DIST)/%=share/ktrace/%))) share/ktrace/arch share/ktrace; do \
		! [ -d '$(INSTALL_ROOT)'/$$folder ] || rmdir --ignore-fail-on-non-empty '$(INSTALL_ROOT)'/$$folder; done
