/* From PVH or Multiboot2, in 32-bit mode, and from a start-up IPI, in real mode, to C. */
#include "addresses.h"

#define PHYSICAL(symbol) (symbol - KERNEL_OFFSET)
#define TABLE 0x3 /* present and writable */
#define STACK_SIZE 16384
#define MULTIBOOT_MAGIC 0xe85250d6
#define KERNEL_FOOTPRINT 0x280000 /* KERNEL_SPACE and RECOVERY_AREA_SIZE of kernel/arch.h */

    .section .note.Xen, "a", @note
    .balign 4
    .long 4, 8, 18 /* XEN_ELFNOTE_PHYS32_ENTRY */
    .asciz "Xen"
    .quad PHYSICAL(kernel_entry)

    .section .text.entry, "ax"
    .balign 8
multiboot_header:
    .long MULTIBOOT_MAGIC, 0, 1f - multiboot_header, -(MULTIBOOT_MAGIC + (1f - multiboot_header))
    /* What to load, and how much to keep clear: the loader's data must miss the recovery area. */
    .long 2, 24, PHYSICAL(multiboot_header), KERNEL_PHYSICAL, PHYSICAL(kernel_end)
    .long KERNEL_PHYSICAL + KERNEL_FOOTPRINT
    .long 3, 12, PHYSICAL(kernel_entry), 0 /* where to enter, and padding */
    .long 0, 8                             /* the end of the tags */
1:

    .code32
    .globl kernel_entry
kernel_entry:
    rdtsc
    movl %eax, PHYSICAL(first_tick)
    movl %edx, PHYSICAL(first_tick) + 4

    /* The kernel's own pages: text executable, constants read-only, the rest writable. */
    movl $PHYSICAL(kernel_page_table), %edi
    movl $KERNEL_PHYSICAL + 1, %eax
    xorl %edx, %edx
1:  cmpl $PHYSICAL(text_end), %eax
    jb 2f
    movl $0x80000000, %edx
    cmpl $PHYSICAL(rodata_end), %eax
    jb 2f
    orl $2, %eax
2:  movl %eax, (%edi)
    movl %edx, 4(%edi)
    addl $8, %edi
    addl $4096, %eax
    cmpl $PHYSICAL(kernel_end) + 4096, %eax
    jb 1b
    lgdt PHYSICAL(boot_gdt_pointer)

enter_long_mode:
    movl $KERNEL_DATA, %eax
    movl %eax, %ds
    movl %eax, %es
    movl %eax, %ss
    movl $0x20, %eax /* PAE */
    movl %eax, %cr4
    movl $PHYSICAL(boot_root), %eax
    movl %eax, %cr3
    movl $0xc0000080, %ecx /* EFER: syscall, long mode, no-execute */
    movl $0x901, %eax
    xorl %edx, %edx
    wrmsr
    movl $0x80010035, %eax /* paging, write protection, no FPU, protected mode */
    movl %eax, %cr0
    ljmp $KERNEL_CODE, $PHYSICAL(1f)

    .code64
1:  movabsq $2f, %rax
    jmp *%rax
2:  lgdt gdt_pointer(%rip)
    movl $PHYSICAL(kernel_root), %eax
    movq %rax, %cr3
    movq starting_stack(%rip), %rsp
    xorl %ebp, %ebp
    movl starting_cpu(%rip), %edi
    testl %edi, %edi
    jz 3f
    call entry_start_cpu
3:  movq first_tick(%rip), %rdi
    movl %ebx, %esi
    call kernel_main
    .size kernel_entry, . - kernel_entry

    /* Copied to START_PAGE. */
    .section .rodata
    .code16
    .globl start_code, start_code_end
start_code:
    cli
    lgdtl %cs:(boot_gdt_pointer - start_code)
    movl $0x11, %eax
    movl %eax, %cr0
    ljmpl $BOOT_CODE, $PHYSICAL(enter_long_mode)
boot_gdt_pointer:
    .word gdt_end - gdt - 1
    .long PHYSICAL(gdt)
start_code_end:
    .code64
gdt_pointer:
    .word gdt_end - gdt - 1
    .quad gdt

    .data
    .balign 16
    .globl gdt, starting_stack, starting_cpu
gdt:
    .quad 0
    .quad 0x00af9b000000ffff /* KERNEL_CODE */
    .quad 0x00cf93000000ffff /* KERNEL_DATA */
    .quad 0x00cff3000000ffff /* USER_DATA */
    .quad 0x00affb000000ffff /* USER_CODE */
    .quad 0x00cf9b000000ffff /* BOOT_CODE */
    .fill 16, 8, 0           /* a task segment for each CPU */
gdt_end:
first_tick:
    .quad 0
starting_stack:
    .quad boot_stack + STACK_SIZE
starting_cpu:
    .quad 0

    /* The kernel's map and the direct map share their tables, so text is read-only in both. */
    .macro root identity
    .quad \identity
    .fill 255, 8, 0
    .quad PHYSICAL(direct_map) + TABLE
    .fill 254, 8, 0
    .quad PHYSICAL(kernel_map) + TABLE
    .endm

    .balign 4096
    .globl kernel_root, kernel_page_table
boot_root:
    root PHYSICAL(direct_map)+TABLE
kernel_root:
    root 0
direct_map:
    .irp gigabyte, 0, 1, 2, 3
    .quad PHYSICAL(large_pages) + \gigabyte * 4096 + TABLE
    .endr
    .fill 508, 8, 0
kernel_map:
    .fill 510, 8, 0
    .quad PHYSICAL(large_pages) + TABLE, 0
large_pages:
    .set address, 0
    .rept 2048
    .if address == KERNEL_PHYSICAL
    .quad PHYSICAL(kernel_page_table) + TABLE
    .elseif address < 0xfe000000
    .quad address + 0x8000000000000083
    .else
    .quad address + 0x800000000000009b /* devices: not cached */
    .endif
    .set address, address + 0x200000
    .endr
kernel_page_table:
    .fill 512, 8, 0
    .size kernel_page_table, . - kernel_page_table
