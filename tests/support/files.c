#include "support/files.h"

#include "support/expect.h"
#include "support/process.h"
#include "support/world.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void make_parents(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(copied(path, (size_t)(slash - path)).data, 0755);
}

void make_folder(const char *path)
{
    make_parents(path);
    if (mkdir(path, 0755) && errno != EEXIST)
        FAIL("cannot make %s: %s", path, strerror(errno));
}

void write_bytes(const char *path, bytes content)
{
    make_parents(path);
    FILE *file = fopen(path, "we");
    if (!file)
        FAIL("cannot make %s: %s", path, strerror(errno));
    size_t written = fwrite(content.data, 1, content.length, file);
    if (fclose(file) || written != content.length)
        FAIL("cannot write %s: %s", path, strerror(errno));
}

void write_file(const char *path, const char *text)
{
    write_bytes(path, bytes_of(text));
}

void replace_file(const char *path, const char *text)
{
    const char *draft = formatted("%s.draft", path);
    write_file(draft, text);
    if (rename(draft, path))
        FAIL("cannot replace %s: %s", path, strerror(errno));
}

bool exists(const char *path)
{
    struct stat status;
    return !lstat(path, &status);
}

static bytes read_each(listing files)
{
    char *data = NULL;
    size_t length = 0;
    FILE *all = open_memstream(&data, &length);
    assert_non_null(all);
    for (size_t i = 0; i < files.count; i++) {
        FILE *file = fopen(files.paths[i], "re");
        if (!file)
            FAIL("cannot read %s: %s", files.paths[i], strerror(errno));
        char chunk[16384];
        while (!feof(file) && !ferror(file))
            fwrite(chunk, 1, fread(chunk, 1, sizeof chunk, file), all);
        fclose(file);
    }
    fclose(all);
    bytes content = copied(data, length);
    free(data);
    return content;
}

bytes read_file(const char *path)
{
    return read_each((listing){&path, 1});
}

listing list_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    listing files = {(const char **)scratch_memory(found.gl_pathc * sizeof(char *)), found.gl_pathc};
    for (size_t i = 0; i < files.count; i++)
        files.paths[i] = formatted("%s", found.gl_pathv[i]);
    globfree(&found);
    return files;
}

const char *only_file(const char *pattern)
{
    listing files = list_files(pattern);
    if (files.count == 1)
        return files.paths[0];
    for (size_t i = 0; i < files.count && i < 10; i++)
        print_error("  %s\n", files.paths[i]);
    FAIL("%zu files match %s, not one", files.count, pattern);
}

bytes read_files(const char *pattern)
{
    return read_each(list_files(pattern));
}

bytes await_file(const char *pattern, const char *text)
{
    double deadline = seconds_now() + PATIENCE_SECONDS;
    for (;; sleep_ms(10)) {
        bytes content = read_files(pattern);
        if (count_of(content, text))
            return content;
        if (seconds_now() > deadline)
            FAIL("%s never came to hold %s, only %s", pattern, quoted(bytes_of(text)), quoted(content));
    }
}
