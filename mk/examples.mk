# The system tests build and run the ports; this only lints them, and those of the benchmarks.

PORT_TIDY := $(addprefix tidy/,$(wildcard examples/*/*.c tests/portable/*.c tests/bench/port/*.c \
	tests/bench/peers/linux_init.c))
tidy/tests/bench/port/ktrace_writer.c: PORT_FLAGS := -Itests/bench/port -DKTRACE_CONFIG='"host_port.h"'
tidy/examples/cortex-m3/% tidy/tests/bench/port/cortex_m3.c: PORT_FLAGS := --target=thumbv7m-none-eabi -ffreestanding \
	-Iexamples/cortex-m3 -DKTRACE_CONFIG='"ktrace_config.h"'

.PHONY: $(PORT_TIDY)
lint-all: $(PORT_TIDY)
$(PORT_TIDY): tidy/%:
	$(call tidy,$*,-Ilib/ktrace $(PORT_FLAGS))
