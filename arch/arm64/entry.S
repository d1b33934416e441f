/* Traps, the context switch and copies of user memory. */

    .macro function name
    .globl \name
    .type \name, %function
    .balign 16
\name:
    .endm

    .macro end name
    .size \name, . - \name
    .endm

/* The layout of struct trap_frame. */
#define FRAME_SIZE 192
#define FRAME_X18 144
#define FRAME_STATE 160
#define FRAME_LINK 176

    .macro vector kind
    .balign 128
    stp x0, x1, [sp, #-FRAME_SIZE]!
    mov x1, #\kind
    b trap_common
    .endm

    .text
    .balign 2048
function vectors
    .irp kind, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vector \kind
    .endr
end vectors

    .macro pairs operation
    \operation x2, x3, [sp, #16]
    \operation x4, x5, [sp, #32]
    \operation x6, x7, [sp, #48]
    \operation x8, x9, [sp, #64]
    \operation x10, x11, [sp, #80]
    \operation x12, x13, [sp, #96]
    \operation x14, x15, [sp, #112]
    \operation x16, x17, [sp, #128]
    \operation x18, x30, [sp, #FRAME_X18]
    .endm

function trap_common
    pairs stp
    mrs x2, sp_el0
    mrs x3, spsr_el1
    mrs x4, elr_el1
    stp x2, x3, [sp, #FRAME_STATE]
    stp x29, x4, [sp, #FRAME_LINK] /* a frame for the interrupted code, for backtraces */
    add x29, sp, #FRAME_LINK
    mov x0, sp
    bl arm_trap
    ldp x2, x3, [sp, #FRAME_STATE]
    ldp x29, x4, [sp, #FRAME_LINK]
    msr sp_el0, x2
    msr spsr_el1, x3
    msr elr_el1, x4
    pairs ldp
    ldp x0, x1, [sp], #FRAME_SIZE
    eret
end trap_common

function arch_enter_user
    msr elr_el1, x0
    msr sp_el0, x1
    msr spsr_el1, xzr
    mov sp, x4
    mov x0, x2
    mov x1, x3
    .irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    mov x\n, #0
    .endr
    eret
end arch_enter_user

    .macro kept_pairs operation
    \operation x19, x20, [sp, #16]
    \operation x21, x22, [sp, #32]
    \operation x23, x24, [sp, #48]
    \operation x25, x26, [sp, #64]
    \operation x27, x28, [sp, #80]
    .endm

function arch_switch_context
    stp x29, x30, [sp, #-96]!
    kept_pairs stp
    mov x3, sp
    str x3, [x0]
    mov sp, x1
    kept_pairs ldp
    ldp x29, x30, [sp], #96
    ret
end arch_switch_context

/* A fault from here up to copy_failed goes on there. */
function arch_copy_user
    b 2f
1:  ldp x3, x4, [x1], #16
    stp x3, x4, [x0], #16
2:  subs x2, x2, #16
    b.hs 1b
    adds x2, x2, #16
    b.eq 4f
3:  ldrb w3, [x1], #1
    strb w3, [x0], #1
    subs x2, x2, #1
    b.ne 3b
4:  mov w0, #1
    ret
    .globl copy_failed
copy_failed:
    mov w0, #0
    ret
end arch_copy_user
