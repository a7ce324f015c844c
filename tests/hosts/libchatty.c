/* Prints for its caller; with CHATTY_GREETS also as it comes and goes, and with CHATTY_REPORTS after that. */
#include "host.h"

void chatty_write(const char *text)
{
    put(STDOUT_FILENO, text);
}

void chatty_printf(const char *text)
{
    CHECK(printf("%s", text) >= 0);
}

static void greet(const char *occasion)
{
    if (!getenv("CHATTY_GREETS"))
        return;
    fprintf(stderr, "noise at %s\n", occasion);
    put(STDERR_FILENO, "noise by write\n");
    printf("noise in a buffer\n");
    fprintf(stderr, "wanted at %s\n", occasion);
}

static void report(int status, void *unused)
{
    (void)unused;
    printf("final report %d\n", status);
}

__attribute__((constructor)) static void on_load(void)
{
    if (getenv("CHATTY_REPORTS"))
        on_exit(report, NULL);
    greet("load");
}

__attribute__((destructor)) static void on_unload(void)
{
    greet("unload");
}
