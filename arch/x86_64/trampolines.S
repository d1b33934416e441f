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

    .text
    begin function_trampoline
    movq 56(%rsp), %rdi
    movq 48(%rsp), %rsi
    subq $5, %rsi
    call ktrace_on_function
    testb %al, %al
    jz .Lgeneral
    finish function_trampoline

    begin graph_trampoline
    movq 48(%rsp), %rdi
    subq $5, %rdi
    leaq 56(%rsp), %rsi
    call ktrace_on_graph
    testb %al, %al
    jz .Lgeneral
    finish graph_trampoline

    begin general_trampoline
.Lgeneral:
    movq 48(%rsp), %rdi
    leaq 56(%rsp), %rsi
    movq %rsp, %rdx
    /* Frames for the caller and for the function, which has not yet made its own. */
    pushq (%rsi)
    pushq %rbp
    movq %rsp, %rbp
    pushq %rdi
    pushq %rbp
    movq %rsp, %rbp
    subq $5, %rdi
    call ktrace_on_entry
    movq 16(%rsp), %rbp
    addq $32, %rsp
    finish general_trampoline

    .globl return_trampoline
    .type return_trampoline, @function
    .balign 16
return_trampoline:
    pushq %rax
    pushq %rdx
    movq %rax, %rdi
    call ktrace_on_return
    movq %rax, %r11
    popq %rdx
    popq %rax
    jmp *%r11
    .size return_trampoline, . - return_trampoline
