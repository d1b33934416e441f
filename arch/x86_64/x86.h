/* What the files of this architecture share. */
#ifndef ARCH_X86_H
#define ARCH_X86_H

#include "kernel/arch.h"

enum vector {
    VECTOR_PAGE_FAULT = 14,
    VECTOR_TIMER = 32,
    VECTOR_IPI = 33,
    VECTOR_LINK = 34,
    VECTOR_SPURIOUS = 47,
    VECTOR_COUNT = 48,
};

#define LOCAL_APIC 0xfee00000UL

enum apic_register {
    APIC_ID = 0x20,
    APIC_END_OF_INTERRUPT = 0xb0,
    APIC_SPURIOUS = 0xf0,
    APIC_COMMAND = 0x300,
    APIC_DESTINATION = 0x310,
    APIC_TIMER = 0x320,
    APIC_LEGACY_PIN = 0x350,
    APIC_TIMER_START = 0x380,
    APIC_TIMER_COUNT = 0x390,
    APIC_TIMER_DIVIDER = 0x3e0,
};

/* From the firmware's tables. The boot CPU is first. */
extern uint8_t apic_ids[MAX_CPUS];
extern uint64_t io_apics[2];

/* An entry of the memory map, which PVH and Multiboot2 lay out alike. */
struct firmware_range {
    uint64_t address;
    uint64_t size;
    uint32_t type;
};

void firmware_add_memory(const struct firmware_range *range, struct boot_info *info);
/* Returns ACPI's root pointer, or NULL. */
const uint8_t *multiboot_read(const uint8_t *tags, struct boot_info *info);

void serial_init(void);
void apic_use_memory_interface(void);
void apic_end_of_interrupt(void);

INLINE void out_byte(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

INLINE uint8_t in_byte(uint16_t port)
{
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

INLINE volatile uint32_t *apic(enum apic_register offset)
{
    return physical_to_kernel(LOCAL_APIC + offset);
}

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

#endif
