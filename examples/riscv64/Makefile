# KTRACE is the folder that `make dist` writes.
KTRACE ?= ../../build/dist
PACK = $(KTRACE)/arch/riscv64
CC = riscv64-unknown-elf-gcc
NM = riscv64-unknown-elf-nm
CFLAGS ?= -O2 -g -Wall -Wextra
FLAGS = -march=rv64imac_zicsr -mabi=lp64 -mcmodel=medany -std=c11 -ffreestanding -nostdlib \
	-fno-omit-frame-pointer $(CFLAGS) -I. -I$(KTRACE) -I$(PACK) -DKTRACE_CONFIG='"ktrace_config.h"'

TRACED = main.o threads.o
OBJECTS = start.o machine.o $(TRACED) tracing.o ktrace.o ktrace_trampolines.o
VPATH = $(KTRACE) $(PACK)

# Linked three times: for the symbols' names, for their addresses, and for good.
kernel.elf: $(OBJECTS) kernel.ld
	for known in "" "$(NM) $@" "$(NM) $@"; do \
		sh $(KTRACE)/arch/symbols.sh $$known >symbols.s && \
		$(CC) $(FLAGS) -T kernel.ld $(OBJECTS) symbols.s -o $@ || exit; \
	done

$(TRACED): FLAGS += -fpatchable-function-entry=4 -fno-ipa-ra -fno-ipa-cp -fno-ipa-sra
$(OBJECTS): $(wildcard *.h) $(KTRACE)/ktrace.h
%.o: %.c
	$(CC) $(FLAGS) -c $< -o $@
%.o: %.S
	$(CC) $(FLAGS) -c $< -o $@
