/* Private versions of libc functions for the statically linked PCRE2. They are not exported to the host. */
#include <string.h>

#include "sys/kernel.h"
#include "sys/os.h"

/* musl lacks this function, so a musl program that inherits LD_PRELOAD would not start. */
void *ql_checked_memcpy(void *to, const void *from, size_t length, size_t capacity) __asm__("__memcpy_chk");

__attribute__((used)) void *ql_checked_memcpy(void *to, const void *from, size_t length, size_t capacity)
{
    if (length > capacity)
        __builtin_trap();
    return memcpy(to, from, length);
}

#if !QL_IS_INSTRUMENTED
/* A host's allocator may hook these two, and must not be called from a write. */
void *ql_own_mmap(void *address, size_t bytes, int protection, int flags, int fd, long offset) __asm__("mmap");
int ql_own_munmap(void *address, size_t bytes) __asm__("munmap");

__attribute__((used)) void *ql_own_mmap(void *address, size_t bytes, int protection, int flags, int fd, long offset)
{
    long result = QL_SYSCALL(mmap, address, bytes, protection, flags, fd, offset);
    return (void *)(result < 0 ? -1 : result);
}

__attribute__((used)) int ql_own_munmap(void *address, size_t bytes)
{
    return QL_SYSCALL(munmap, address, bytes) < 0 ? -1 : 0;
}
#endif
