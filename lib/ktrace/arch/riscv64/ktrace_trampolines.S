/* What patched sites call. On entry t0 is the site's end, and ra the function's return address. */

    .macro begin name
    .globl \name
    .type \name, @function
\name:
    addi sp, sp, -80
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    sd a\n, 8 * \n(sp)
    .endr
    sd ra, 64(sp)
    sd t0, 72(sp)
    .endm

    .macro finish name
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ld a\n, 8 * \n(sp)
    .endr
    ld ra, 64(sp)
    ld t0, 72(sp)
    addi sp, sp, 80
    jr t0
    .size \name, . - \name
    .endm

    .text
    /* A jump for each kind of site, twice. ktrace_arch_site_code() says why. */
    .option push
    .option norvc
    .option norelax
    .balign 4
    .globl ktrace_trampoline_table
ktrace_trampoline_table:
    .rept 2
    j ktrace_function_trampoline
    j ktrace_graph_trampoline
    j ktrace_general_trampoline
    j ktrace_full_trampoline
    .endr
    .option pop

    begin ktrace_function_trampoline
    mv a0, ra
    addi a1, t0, -8
    call ktrace_on_function
    beqz a0, .Lgeneral
    finish ktrace_function_trampoline

    begin ktrace_graph_trampoline
    addi a0, t0, -8
    addi a1, sp, 64
    call ktrace_on_graph
    beqz a0, .Lgeneral
    finish ktrace_graph_trampoline

    begin ktrace_general_trampoline
.Lgeneral:
    ld t0, 72(sp)
    ld ra, 64(sp)
    addi a0, t0, -8
    addi a1, sp, 64
    mv a2, sp
    /* Frames for the caller and for the function, which has not yet made its own. */
    addi sp, sp, -32
    sd s0, 16(sp)
    sd ra, 24(sp)
    sd a2, 0(sp)
    sd t0, 8(sp)
    addi s0, sp, 16
    call ktrace_on_entry
    ld s0, 16(sp)
    addi sp, sp, 32
    finish ktrace_general_trampoline

    begin ktrace_full_trampoline
    mv a2, sp
    addi sp, sp, -208
    sd a2, -8(a2)
    .set .Lplace, -16
    .irp register, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, t1, t2, t3, t4, t5, t6, gp, tp
    sd \register, .Lplace(a2)
    .set .Lplace, .Lplace - 8
    .endr
    addi a0, t0, -8
    addi a1, a2, 64
    sd s0, 16(sp)
    sd ra, 24(sp)
    addi s0, sp, 32
    sd s0, 0(sp)
    sd t0, 8(sp)
    addi s0, sp, 16
    call ktrace_on_entry
    ld s0, 16(sp)
    addi sp, sp, 208
    finish ktrace_full_trampoline

    .globl ktrace_return_trampoline
    .type ktrace_return_trampoline, @function
ktrace_return_trampoline:
    addi sp, sp, -16
    sd a0, 0(sp)
    sd a1, 8(sp)
    call ktrace_on_return
    mv ra, a0
    ld a0, 0(sp)
    ld a1, 8(sp)
    addi sp, sp, 16
    ret
    .size ktrace_return_trampoline, . - ktrace_return_trampoline

    .section .note.GNU-stack, "", @progbits
