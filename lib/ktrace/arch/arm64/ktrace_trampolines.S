/* What patched sites call. On entry x30 is the site's end, and x9 the function's return address. */

    .macro begin name
    .globl \name
    .type \name, %function
    .balign 16
\name:
    stp x0, x1, [sp, #-96]!
    stp x2, x3, [sp, #16]
    stp x4, x5, [sp, #32]
    stp x6, x7, [sp, #48]
    stp x8, x9, [sp, #64]
    str x30, [sp, #80]
    .endm

    .macro finish name
    ldp x2, x3, [sp, #16]
    ldp x4, x5, [sp, #32]
    ldp x6, x7, [sp, #48]
    ldp x8, x30, [sp, #64]
    ldr x9, [sp, #80]
    ldp x0, x1, [sp], #96
    ret x9
    .size \name, . - \name
    .endm

    /* Frames for the caller and for the function, which has not yet made its own. */
    .macro call_on_entry
    stp x29, x9, [sp, #-16]!
    mov x29, sp
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    bl ktrace_on_entry
    ldr x29, [sp, #16]
    .endm

    .text
    begin ktrace_function_trampoline
    mov x0, x9
    sub x1, x30, #8
    bl ktrace_on_function
    tbz w0, #0, .Lgeneral
    finish ktrace_function_trampoline

    begin ktrace_graph_trampoline
    sub x0, x30, #8
    add x1, sp, #72
    bl ktrace_on_graph
    finish ktrace_graph_trampoline

    begin ktrace_general_trampoline
.Lgeneral:
    ldp x9, x30, [sp, #72]
    sub x0, x30, #8
    add x1, sp, #72
    mov x2, sp
    call_on_entry
    add sp, sp, #32
    finish ktrace_general_trampoline

    begin ktrace_full_trampoline
    mov x2, sp
    sub sp, sp, #176
    str x2, [x2, #-8]
    .irp n, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
    str x\n, [sp, #240 - 8 * \n]
    .endr
    sub x0, x30, #8
    add x1, x2, #72
    call_on_entry
    add sp, sp, #208
    finish ktrace_full_trampoline

    .globl ktrace_return_trampoline
    .type ktrace_return_trampoline, %function
    .balign 16
ktrace_return_trampoline:
    stp x0, x1, [sp, #-16]!
    bl ktrace_on_return
    mov x30, x0
    ldp x0, x1, [sp], #16
    ret
    .size ktrace_return_trampoline, . - ktrace_return_trampoline

    .section .note.GNU-stack, "", %progbits
