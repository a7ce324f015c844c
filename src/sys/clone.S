/*
 * Calls clone directly, because a sanitizer intercepts libc's clone and treats it as a fork.
 * long ql_clone(long flags, void *stack_top, int *tid, void *tls, void *(*work)(void *), void *argument);
 */
#include <sys/syscall.h>

    .text
    .globl ql_clone
    .hidden ql_clone
    .type ql_clone, %function
ql_clone:
    .cfi_startproc
#if defined(__x86_64__)
    sub $16, %rsi
    mov %r8, (%rsi)
    mov %r9, 8(%rsi)
    mov %rdx, %r10
    mov %rcx, %r8
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined %rip
    xor %ebp, %ebp
    pop %rax
    pop %rdi
    call *%rax
    xor %edi, %edi
    mov $SYS_exit, %eax
    syscall
#else
    stp x4, x5, [x1, #-16]!
    mov x4, x2
    mov x8, #SYS_clone
    svc 0
    cbz x0, 1f
    ret
1:  .cfi_undefined x30
    mov x29, #0
    ldp x1, x0, [sp], #16
    blr x1
    mov x0, #0
    mov x8, #SYS_exit
    svc 0
#endif
    .cfi_endproc
    .size ql_clone, . - ql_clone

    .section .note.GNU-stack, "", %progbits
