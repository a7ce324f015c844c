/* Plain enough to be built again with musl or a sanitizer. */
#include <stdio.h>

int main(void)
{
    fputs("noise\n", stderr);
    fputs("hello", stderr);
    fputs(" there\n", stderr);
    return 0;
}
