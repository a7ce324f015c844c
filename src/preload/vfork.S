/* The hook on vfork. It calls ql_prepare_vfork and jumps to the real one, with the stack as the host left it. */
    .text
    .globl vfork
    .type vfork, %function
vfork:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call ql_prepare_vfork
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    jmp *%rax
#else
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    bl ql_prepare_vfork
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    mov x16, x0
    br x16
#endif
    .cfi_endproc
    .size vfork, . - vfork

    .section .note.GNU-stack, "", %progbits
