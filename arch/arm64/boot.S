/* From the Image header and from PSCI, at EL1 or EL2 with the MMU off, to C. */
#include "addresses.h"

#define PHYSICAL(symbol) (symbol - KERNEL_OFFSET)
#define STACK_SIZE 16384
/* 48-bit addresses and 4 KiB pages in both halves, with cached, shared tables; 40 physical bits. */
#define TRANSLATION_CONTROL 0x2b5103510
#define MEMORY_TYPES 0xff00 /* 0 device, 1 normal */
#define MMU_AND_CACHES_OFF 0x30d00800
#define MMU_AND_CACHES_ON 0x30d01805

    .section .text.entry, "ax"
    .globl kernel_entry
kernel_entry:
    mrs x19, cntvct_el0
    b 1f
    .quad KERNEL_PHYSICAL - RAM_START
    .quad 0x280000 /* with the recovery area, which a loader must leave alone */
    .quad 2        /* little-endian, 4 KiB pages, close to the start of RAM */
    .quad 0, 0, 0
    .ascii "ARM\x64"
    .long 0

1:  mov x20, x0
    bl leave_el2
    add x19, x19, x0

    /* The kernel's own pages: text executable, constants read-only, the rest writable. */
    adrp x0, kernel_page_table
    adrp x1, kernel_start
    .macro map_up_to end, bits
    adrp x2, \end
    ldr x3, =\bits
2:  orr x4, x1, x3
    str x4, [x0], #8
    add x1, x1, #4096
    cmp x1, x2
    b.lo 2b
    .endm
    map_up_to text_end, ARM_PAGE|ARM_READ_ONLY|ARM_USER_NO_EXECUTE
    map_up_to rodata_end, ARM_PAGE|ARM_READ_ONLY|ARM_NO_EXECUTE
    map_up_to kernel_end+4095, ARM_PAGE|ARM_NO_EXECUTE
    /* Those stores went past the cache, which may still have the table as it was loaded. */
    adrp x1, kernel_page_table
    dmb sy
3:  dc ivac, x1
    add x1, x1, #32
    cmp x1, x0
    b.lo 3b
    bl enable_mmu
    ldr x0, =boot_stack + STACK_SIZE
    mov sp, x0
    mov x0, x19
    mov x1, x20
    bl kernel_main

/* x0 is the top of its stack, plus its number. */
    .globl secondary_entry
secondary_entry:
    mov x19, x0
    bl leave_el2
    bl enable_mmu
    and x0, x19, #15
    sub x1, x19, x0
    mov sp, x1
    bl entry_start_cpu

/* Returns at EL1, with all the hardware left to it. x0 is how far that moved the virtual clock. */
leave_el2:
    mrs x1, currentel
    mov x0, #0
    cmp x1, #(2 << 2)
    b.ne 2f
    mrs x0, cntvoff_el2
    msr cntvoff_el2, xzr
    mov x1, #(1 << 31) /* EL1 is 64-bit, and nothing is trapped */
    msr hcr_el2, x1
    isb
    mov x1, #3 /* nor are the timers */
    msr cnthctl_el2, x1
    mov x1, #0x33ff /* nor is floating point */
    msr cptr_el2, x1
    msr hstr_el2, xzr
    msr vttbr_el2, xzr
    mrs x1, midr_el1
    msr vpidr_el2, x1
    mrs x1, mpidr_el1
    msr vmpidr_el2, x1
    mrs x1, id_aa64pfr0_el1
    tst x1, #(0xf << 24) /* the GICv3's registers */
    b.eq 1f
    mov x1, #0x9 /* EL1 may use them */
    msr icc_sre_el2, x1
    isb
    msr ich_hcr_el2, xzr
1:  ldr x1, =MMU_AND_CACHES_OFF
    msr sctlr_el1, x1
    mov x1, #0x3c5 /* EL1 with its own stack, and interrupts masked */
    msr spsr_el2, x1
    msr elr_el2, x30
    eret
2:  ret

/* Returns to the same code in the upper half. */
enable_mmu:
    ldr x0, =MEMORY_TYPES
    msr mair_el1, x0
    ldr x0, =TRANSLATION_CONTROL
    msr tcr_el1, x0
    adrp x0, kernel_root
    msr ttbr0_el1, x0
    msr ttbr1_el1, x0
    msr cpacr_el1, xzr
    dsb sy
    tlbi vmalle1
    dsb sy
    isb
    ldr x0, =MMU_AND_CACHES_ON
    msr sctlr_el1, x0
    isb
    mov x29, #0
    orr x30, x30, #KERNEL_OFFSET
    ret
    .size kernel_entry, . - kernel_entry
    .ltorg

    .data
    .balign 4096
    .globl kernel_page_table
/* Entry 0 is the identity map while the MMU starts; entry 256 is the direct map. */
kernel_root:
    .rept 2
    .quad PHYSICAL(gigabytes) + ARM_TABLE
    .fill 255, 8, 0
    .endr
gigabytes:
    .quad ARM_DEVICE_BLOCK + ARM_NO_EXECUTE
    .quad PHYSICAL(blocks) + ARM_TABLE
    .quad 0x80000000 + ARM_MEMORY_BLOCK + ARM_NO_EXECUTE
    .quad 0xc0000000 + ARM_MEMORY_BLOCK + ARM_NO_EXECUTE
    .fill 508, 8, 0
blocks:
    .set address, RAM_START
    .rept 512
    .if address == KERNEL_PHYSICAL
    .quad PHYSICAL(kernel_page_table) + ARM_TABLE
    .else
    .quad address + ARM_MEMORY_BLOCK + ARM_NO_EXECUTE
    .endif
    .set address, address + 0x200000
    .endr
kernel_page_table:
    .fill 512, 8, 0
    .size kernel_page_table, . - kernel_page_table
