# tests/system/test_ring_proof.py builds tests/ring/, since it also builds mutants of the library.

PROOF_TIDY := $(addprefix tidy/,$(wildcard tests/ring/*.c))
.PHONY: $(PROOF_TIDY)
lint-all: $(PROOF_TIDY)
$(PROOF_TIDY): tidy/%:
	$(call tidy,$*,$(HOST_CPPFLAGS) -DKTRACE_SETTINGS=0 -DKTRACE_BLOCK_SIZE=256)
