/* What patched sites call. On entry the stack holds the site's end, then the function's return address. */

    .macro trampoline name, handler, frames
    .globl \name
    .type \name, @function
    .balign 16
\name:
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    pushq %\register
    .endr
    movq 48(%rsp), %rdi
    leaq 56(%rsp), %rsi
    movq %rsp, %rdx
    .if \frames /* for the caller and the function, which has not yet made its own */
    pushq (%rsi)
    pushq %rbp
    movq %rsp, %rbp
    pushq %rdi
    pushq %rbp
    movq %rsp, %rbp
    .endif
    subq $5, %rdi
    call \handler
    .if \frames
    movq 16(%rsp), %rbp
    addq $32, %rsp
    .endif
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    popq %\register
    .endr
    ret
    .size \name, . - \name
    .endm

    .text
    trampoline function_trampoline, ktrace_on_function, 0
    trampoline graph_trampoline, ktrace_on_graph, 0
    trampoline general_trampoline, ktrace_on_entry, 1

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
