#include "support/scratch.h"

#include "support/outcome.h"
#include "support/process.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct block {
    struct block *next;
    max_align_t memory[];
} block;

static block *blocks;
static char root[PATH_MAX];

void *scratch_memory(size_t size)
{
    block *fresh = calloc(1, sizeof *fresh + size);
    if (!fresh)
        FAIL("no memory for %zu bytes", size);
    fresh->next = blocks;
    blocks = fresh;
    return fresh->memory;
}

const char *formatted(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        FAIL("cannot format %s", format);
    bytes kept = copied(text, (size_t)length);
    free(text);
    return kept.data;
}

const char *repeated(const char *text, size_t times)
{
    size_t length = strlen(text);
    char *all = scratch_memory(length * times + 1);
    for (size_t i = 0; i < times; i++)
        memcpy(all + i * length, text, length + 1);
    return all;
}

bytes bytes_of(const char *text)
{
    return (bytes){text, strlen(text)};
}

bytes copied(const char *data, size_t length)
{
    return (bytes){memcpy(scratch_memory(length + 1), data, length), length};
}

const char *scratch_path(const char *name)
{
    return formatted("%s/work%s%s", root, *name ? "/" : "", name);
}

const char *home_path(const char *name)
{
    return formatted("%s/home%s%s", root, *name ? "/" : "", name);
}

int enter_scratch(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    char *pattern = (char *)formatted("%s/quietlog-test-XXXXXX", parent && *parent ? parent : "/tmp");
    /* Open to others, for the tests that change user. */
    if (!mkdtemp(pattern) || !realpath(pattern, root) || chmod(root, 0755) || mkdir(scratch_path(""), 0755) ||
        mkdir(home_path(""), 0755) || chdir(scratch_path("")))
        FAIL("cannot make %s: %s", pattern, strerror(errno));
    return 0;
}

static int unlock_folder(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    if (type == FTW_D || type == FTW_DNR)
        chmod(path, 0700);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

int leave_scratch(void **state)
{
    (void)state;
    end_all_processes();
    int result = chdir("/");
    if (getenv("TEST_KEEP")) {
        print_message("kept %s\n", root);
    } else {
        nftw(root, unlock_folder, 16, FTW_PHYS | FTW_MOUNT);
        nftw(root, remove_entry, 16, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
    }
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    return result;
}
