/* Shows text by itself, through the filters of quietlog.h. Each argument is a step; what a step shows is bracketed. */
#include <pthread.h>

#include "host.h"
#include "quietlog.h"

#define API(name) ((__typeof__(quietlog_##name) *)dlsym(RTLD_DEFAULT, "quietlog_" #name))

static struct quietlog_filter *filter;

/* In small fragments, to a descriptor that is no log. */
static void show(size_t waiting, FILE *page)
{
    char fragment[5];
    fputc('[', page);
    for (size_t length; (length = API(filter_read)(filter, fragment, sizeof fragment)); waiting -= length)
        fwrite(fragment, 1, length, page);
    fputc(']', page);
    CHECK(waiting == 0);
}

static void *flush_from_afar(void *page)
{
    show(API(filter_flush)(filter, 0), page);
    return NULL;
}

/* What the command and this process print on `fd` comes through a pipe. */
static void capture(int fd, const char *command, FILE *page)
{
    int ends[2];
    int original = dup(fd);
    CHECK(pipe(ends) == 0 && dup2(ends[1], fd) == fd && close(ends[1]) == 0);
    put(fd, "noise before\n");
    API(add_log)(fd);
    put(fd, "noise after\n");
    CHECK(system(command) == 0 && dup2(original, fd) == fd);
    for (char byte; read(ends[0], &byte, 1) == 1;)
        fputc(byte, page);
}

int main(int count, char **arguments)
{
    FILE *page = fopen("page", "w");
    CHECK(page && !API(filter_open)(3));
    for (char **step = arguments + 1; step < arguments + count; step++) {
        pthread_t thread;
        if (strcmp(*step, "stdout") == 0 || strcmp(*step, "stderr") == 0) {
            API(filter_close)(filter);
            if (!(filter = API(filter_open)(strcmp(*step, "stdout") == 0 ? 1 : 2)))
                return 1;
        } else if (strcmp(*step, "flush") == 0) {
            CHECK(!pthread_create(&thread, NULL, flush_from_afar, page) && !pthread_join(thread, NULL));
        } else if (strcmp(*step, "final") == 0) {
            show(API(filter_flush)(filter, 1), page);
        } else if (strcmp(*step, "flush-all") == 0) {
            API(flush)();
        } else if (strcmp(*step, "name") == 0) {
            API(name_thread)(*++step);
        } else if (strcmp(*step, "print") == 0) {
            put(STDERR_FILENO, *++step);
        } else if (strcmp(*step, "capture") == 0) {
            capture(step[1][0] - '0', step[2], page);
            step += 2;
        } else {
            show(API(filter_write)(filter, *step, strlen(*step)), page);
        }
    }
    return fclose(page);
}
