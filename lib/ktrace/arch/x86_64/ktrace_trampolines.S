/* What patched sites call. On entry the stack holds the site's end, then the function's return address. */

    .macro begin name
    .globl \name
    .type \name, @function
    .balign 16
\name:
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    pushq %\register
    .endr
    .endm

    .macro finish name
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    popq %\register
    .endr
    ret
    .size \name, . - \name
    .endm

    /* Frames for the caller and for the function, which has not yet made its own. */
    .macro call_on_entry
    pushq (%rsi)
    pushq %rbp
    movq %rsp, %rbp
    pushq %rdi
    pushq %rbp
    movq %rsp, %rbp
    subq $5, %rdi
    call ktrace_on_entry
    movq 16(%rsp), %rbp
    .endm

    .text
    begin ktrace_function_trampoline
    movq 56(%rsp), %rdi
    movq 48(%rsp), %rsi
    subq $5, %rsi
    call ktrace_on_function
    testb %al, %al
    jz .Lgeneral
    finish ktrace_function_trampoline

    begin ktrace_graph_trampoline
    movq 48(%rsp), %rdi
    subq $5, %rdi
    leaq 56(%rsp), %rsi
    call ktrace_on_graph
    finish ktrace_graph_trampoline

    begin ktrace_general_trampoline
.Lgeneral:
    movq 48(%rsp), %rdi
    leaq 56(%rsp), %rsi
    movq %rsp, %rdx
    call_on_entry
    addq $32, %rsp
    finish ktrace_general_trampoline

    begin ktrace_full_trampoline
    pushq %rsp
    pushfq
    .irp register, rax, rbx, rbp, r10, r11, r12, r13, r14, r15, r15
    pushq %\register
    .endr
    leaq 96(%rsp), %rdx
    movq 48(%rdx), %rdi
    leaq 56(%rdx), %rsi
    call_on_entry
    addq $128, %rsp
    finish ktrace_full_trampoline

    .globl ktrace_return_trampoline
    .type ktrace_return_trampoline, @function
    .balign 16
ktrace_return_trampoline:
    pushq %rax
    pushq %rdx
    movq %rax, %rdi
    call ktrace_on_return
    movq %rax, %r11
    popq %rdx
    popq %rax
    notrack jmp *%r11 /* a return address has no landing pad */
    .size ktrace_return_trampoline, . - ktrace_return_trampoline

    .section .note.GNU-stack, "", @progbits
