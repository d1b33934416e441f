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

/* From the firmware's tables. The boot CPU is first. */
extern uint8_t apic_ids[MAX_CPUS];
extern uint64_t io_apics[2];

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

INLINE uint32_t apic_own_id(void)
{
    return *(volatile uint32_t *)physical_to_kernel(LOCAL_APIC + 0x20) >> 24;
}

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

#endif
