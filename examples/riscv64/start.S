/* The entries of the two CPUs, traps, and the switch of threads. tp holds the CPU's number. */

    .section .text.start
    .globl start, second_entry, switch_stack
start:
    la t0, bss_start
    la t1, bss_end
1:  sd zero, (t0)
    addi t0, t0, 8
    bltu t0, t1, 1b
    li tp, 0
    la sp, idle_stacks + 8192
    la t1, start_first_cpu
    j 2f
second_entry:
    li tp, 1
    la sp, idle_stacks + 2 * 8192
    la t1, start_second_cpu
2:  la t0, trap
    csrw stvec, t0
    li s0, 0
    li ra, 0
    jr t1

    .macro each operation, registers:vararg
    .set .Loffset, 0
    .irp register, \registers
    \operation \register, .Loffset(sp)
    .set .Loffset, .Loffset + 8
    .endr
    .endm

    .balign 4
trap:
    addi sp, sp, -144
    each sd, ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7
    csrr t0, sepc
    csrr t1, sstatus
    sd t0, 128(sp)
    sd t1, 136(sp)
    mv a0, t0
    mv a1, s0
    call on_trap
    ld t0, 128(sp)
    ld t1, 136(sp)
    csrw sepc, t0
    csrw sstatus, t1
    each ld, ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7
    addi sp, sp, 144
    sret

/* switch_stack(&from, to) */
switch_stack:
    addi sp, sp, -112
    each sd, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    sd sp, (a0)
    mv sp, a1
    each ld, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    addi sp, sp, 112
    ret

    .bss
    .balign 8192
idle_stacks:
    .space 2 * 8192
