/* void ql_call_on_stack(void *argument, void (*work)(void *), void *stack_top): switches stacks for one call. */
    .text
    .globl ql_call_on_stack
    .hidden ql_call_on_stack
    .type ql_call_on_stack, %function
ql_call_on_stack:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
#else
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
#endif
    .cfi_endproc
    .size ql_call_on_stack, . - ql_call_on_stack

    .section .note.GNU-stack, "", %progbits
