/* Prints each argument as a line, and locks its memory at the argument "lock". As nobody, it has 8 MiB for that. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    enum { NOBODY = 65534 };
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20}) < 0 || setuid(NOBODY) < 0)
        return 2;
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "lock") != 0) {
            fprintf(stderr, "%s\n", arguments[i]);
        } else if (mlockall(MCL_CURRENT | MCL_FUTURE) < 0) {
            perror("mlockall");
            return 1;
        }
    }
    return 0;
}
