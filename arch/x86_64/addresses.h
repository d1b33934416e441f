/* For C, assembly and the linker script. */
#ifndef ARCH_ADDRESSES_H
#define ARCH_ADDRESSES_H

#define KERNEL_PHYSICAL 0x200000
#define KERNEL_OFFSET 0xffffffff80000000
#define ALIAS_PAGE 511 /* of the kernel's page table: where text is written through */

#define KERNEL_CODE 0x08
#define KERNEL_DATA 0x10
#define USER_DATA 0x1b
#define USER_CODE 0x23
#define BOOT_CODE 0x28

/* Offsets in struct cpu_area, which GS points to. */
#define CPU_INDEX 0
#define CPU_STACK 8
#define CPU_SCRATCH 16
#define CPU_TSS_STACK 28

#define START_PAGE 0x8000 /* where other CPUs begin, in real mode */

#endif
