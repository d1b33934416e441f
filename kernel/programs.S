/* The user programs, as the table of struct program. The build defines PROGRAMS and finds the files. */

    .macro program name
    .section .rodata.programs, "a"
    .quad 1f, 2f, 3f - 2f
    .section .rodata.files, "a"
1:  .asciz "\name"
    .balign 16
2:  .incbin "\name\().elf"
3:
    .endm

    .section .rodata.programs, "a"
    .balign 8
    .globl programs
programs:
    .irp name, PROGRAMS
    program \name
    .endr
    .section .rodata.programs, "a"
    .quad 0, 0, 0

    .section .rodata.files, "a"
    .globl built_in_cmdline
built_in_cmdline:
    .incbin "cmdline.txt"
    .byte 0
