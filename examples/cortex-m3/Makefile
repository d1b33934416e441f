# KTRACE is the folder with ktrace.c and ktrace.h, as `make dist` writes them.
KTRACE ?= ../../build/dist
CC = arm-none-eabi-gcc
CFLAGS ?= -Os -g -Wall -Wextra

firmware.elf: $(wildcard *.[ch]) firmware.ld $(KTRACE)/ktrace.c $(KTRACE)/ktrace.h
	$(CC) -mcpu=cortex-m3 -mthumb $(if $(STREAM),-DSTREAM=$(STREAM)) -std=c11 -ffreestanding \
		-nostdlib $(CFLAGS) -ffunction-sections -fdata-sections -Wl,--gc-sections -T firmware.ld \
		-I. -I$(KTRACE) -DKTRACE_CONFIG='"ktrace_config.h"' $(filter %.c,$^) -o $@
