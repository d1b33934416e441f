/* Traps, syscalls, the context switch and copies of user memory. */
#include "addresses.h"

    .macro function name
    .globl \name
    .type \name, @function
    .balign 16
\name:
    .endm

    .macro end name
    .size \name, . - \name
    .endm

    .text

/* Sixteen bytes for each vector. All leave a vector and an error code on the stack. */
function trap_stubs
    .set vector, 0
    .rept 48
    .balign 16
    .if vector != 8 && (vector < 10 || vector > 14) && vector != 17 && vector != 21
    pushq $0
    .endif
    pushq $vector
    jmp trap_common
    .set vector, vector + 1
    .endr
end trap_stubs

function trap_common
    testb $3, 24(%rsp)
    jz 1f
    swapgs
1:  cld
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    pushq %\register
    .endr
    movq %rsp, %rdi
    movq %rbp, %rsi
    pushq 88(%rsp) /* a frame for the interrupted code, so that backtraces pass through */
    pushq %rbp
    movq %rsp, %rbp
    call x86_trap
    popq %rbp
    addq $8, %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    popq %\register
    .endr
    addq $16, %rsp
    testb $3, 8(%rsp)
    jz 2f
    swapgs
2:  iretq
end trap_common

/* Keeps the registers that a C call keeps, and clears the others. */
function syscall_entry
    swapgs
    movq %rsp, %gs:CPU_SCRATCH
    movq %gs:CPU_STACK, %rsp
    pushq %gs:CPU_SCRATCH
    .irp register, r11, rcx, rbp, r8, r10, rdx, rsi, rdi, rax
    pushq %\register
    .endr
    leaq 48(%rsp), %rbp /* rbp and rcx are a frame for the program, for backtraces */
    movq %rsp, %rdi
    call entry_syscall
    movq 8(%rsp), %rax
    .irp register, edx, esi, edi, r8d, r9d, r10d
    xorl %\register, %\register
    .endr
    addq $48, %rsp
    .irp register, rbp, rcx, r11, rsp
    popq %\register
    .endr
    swapgs
    sysretq
end syscall_entry

function arch_enter_user
    movq %r8, %gs:CPU_STACK
    movq %r8, %gs:CPU_TSS_STACK
    subq $8, %rsi /* as if the entry had been called */
    pushq $USER_DATA
    pushq %rsi
    pushq $0x202
    pushq $USER_CODE
    pushq %rdi
    movq %rdx, %rdi
    movq %rcx, %rsi
    .irp register, eax, ebx, ecx, edx, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
    xorl %\register, %\register
    .endr
    swapgs
    iretq
end arch_enter_user

function arch_switch_context
    .irp register, rbp, rbx, r12, r13, r14, r15
    pushq %\register
    .endr
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    movq %rdx, %gs:CPU_STACK
    movq %rdx, %gs:CPU_TSS_STACK
    .irp register, r15, r14, r13, r12, rbx, rbp
    popq %\register
    .endr
    ret
end arch_switch_context

/* A fault from here up to copy_failed goes on there. */
function arch_copy_user
    movq %rdx, %rcx
    shrq $3, %rcx
    rep movsq
    movl %edx, %ecx
    andl $7, %ecx
    rep movsb
    movl $1, %eax
    ret
    .globl copy_failed
copy_failed:
    xorl %eax, %eax
    ret
end arch_copy_user
