/* A fortified PCRE2 asks for this. musl lacks it, and a musl program that inherits LD_PRELOAD would not start. */
#include <string.h>

void *ql_checked_memcpy(void *to, const void *from, size_t length, size_t room) __asm__("__memcpy_chk");

__attribute__((used)) void *ql_checked_memcpy(void *to, const void *from, size_t length, size_t room)
{
    if (length > room)
        __builtin_trap();
    return memcpy(to, from, length);
}
