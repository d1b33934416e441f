# KTRACE is the folder with ktrace.c and ktrace.h, as `make dist` writes them.
KTRACE ?= ../../build/dist
CC = arm-none-eabi-gcc
CPU ?= cortex-m3
CFLAGS ?= -Os -g -Wall -Wextra
LINK = $(CC) -mcpu=$(CPU) -mthumb -std=c11 -ffreestanding -nostdlib $(CFLAGS) -ffunction-sections \
	-fdata-sections -Wl,--gc-sections -T firmware.ld -DKTRACE_CONFIG='"ktrace_config.h"' \
	$(filter %.c,$^) -o $@
LIBRARY = $(KTRACE)/ktrace.c $(KTRACE)/ktrace.h

firmware.elf: $(wildcard *.[ch]) firmware.ld $(LIBRARY)
	$(LINK) $(if $(STREAM),-DSTREAM=$(STREAM)) -I. -I$(KTRACE)

# The hooks for FreeRTOS, under a scheduler of this example's own.
rtos.elf: $(wildcard rtos/* $(KTRACE)/freertos/*) board.h port.c start.c firmware.ld $(LIBRARY)
	$(LINK) -Irtos -I. -I$(KTRACE) -I$(KTRACE)/freertos -lgcc
