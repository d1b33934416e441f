# The library as two files and its packs, and the source tarball.

DIST := $(BUILD)/dist
DIST_LIBRARY := $(DIST)/ktrace.c $(DIST)/ktrace.h
DIST_PACKS := $(patsubst lib/ktrace/%,$(DIST)/%,$(call find_files,lib/ktrace/arch lib/ktrace/freertos,*.*))
TARBALL := $(DIST)/ktrace-$(VERSION).tar.gz
TARBALL_CONTENTS := $(wildcard .ci .clang-format .clang-tidy .gitignore LICENSE Makefile README.md \
	setup.cfg docs mk arch bootopts examples kernel lib scripts tests tools user)

.PHONY: dist library $(TARBALL)
dist: library $(TARBALL) ## Write ktrace.c, ktrace.h, the packs and the source tarball to build/dist/

all: library
library: $(DIST_LIBRARY) $(DIST_PACKS)

$(DIST_PACKS): $(DIST)/%: lib/ktrace/%
	$(call step,COPY)
	$(Q)cp $< $@

$(DIST_LIBRARY): $(call find_files,lib/ktrace,*.[ch]) scripts/amalgamate.sh LICENSE
	$(call step,GEN)
	$(Q)scripts/amalgamate.sh $(VERSION) $(@F) $(LIBRARY_SOURCES) >$@

$(TARBALL):
	$(call step,TAR)
	$(Q)tar -czf $@ --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ --exclude=build --exclude=*.elf --exclude=*.o --exclude=primes --exclude=symbols.s --transform='s,^,ktrace-$(VERSION)/,S' \
		$(TARBALL_CONTENTS)

.PHONY: test-compilers
test-compilers: library ## Check ktrace.c with conda-forge's newest gcc and clang (needs micromamba)
	$(Q)[ -d $(BUILD)/newest ] || \
		micromamba create -y -q -p $(abspath $(BUILD))/newest -c conda-forge gcc_linux-64 clang
	KTRACE_BUILD=$(abspath $(BUILD)) pytest-3 -q tests/system/test_library_builds.py -k newest
