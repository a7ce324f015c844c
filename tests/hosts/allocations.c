/* link: -rdynamic */
/* Prints many lines of each kind, and says how often anything in the process called the allocator meanwhile. */
#include "host.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static _Atomic long calls;

void *malloc(size_t size)
{
    calls++;
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    calls++;
    return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    calls++;
    return __libc_realloc(ptr, size);
}

static void print_lines(int count)
{
    static const char *const kinds[] = {"noise", "wanted", "moved", "limited"};
    for (int line = 0; line < count; line++)
        for (size_t i = 0; i < COUNT(kinds); i++) {
            printf("%s %d\n", kinds[i], line);
            fprintf(stderr, "%s %d\n", kinds[i], line);
        }
    fflush(stdout);
}

int main(void)
{
    print_lines(10);
    calls = 0;
    free(strdup("a call from another object"));
    CHECK(calls > 0);
    calls = 0;
    print_lines(2000);
    /* The first partial line starts the timer. */
    put(STDERR_FILENO, "in two ");
    put(STDERR_FILENO, "pieces\n");
    printf("allocations: %ld\n", (long)calls);
    return 0;
}
