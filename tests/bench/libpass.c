/* The floor for any filter: a hook that only passes each write on. */
#include <dlfcn.h>
#include <unistd.h>

static ssize_t (*real_write)(int, const void *, size_t);

__attribute__((constructor)) static void find_real_write(void)
{
    real_write = (__typeof__(real_write))dlsym(RTLD_NEXT, "write");
}

__attribute__((visibility("default"))) ssize_t pass_on(int fd, const void *bytes, size_t length) __asm__("write");

ssize_t pass_on(int fd, const void *bytes, size_t length)
{
    return real_write(fd, bytes, length);
}
