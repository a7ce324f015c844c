/* link: -Wl,--as-needed */
/* Needs only libc, and is plain enough to be built again with musl or a sanitizer. */
#include <stdio.h>

int main(void)
{
    fputs("noise\n", stderr);
    fputs("hello", stderr);
    fputs(" there\n", stderr);
    return 0;
}
