/* Files, relative to the test's working directory. A function that cannot do its job fails the test. */
#ifndef TESTS_SUPPORT_FILES_H
#define TESTS_SUPPORT_FILES_H

#include "support/scratch.h"

#include <stdbool.h>

typedef struct {
    const char **paths;
    size_t count;
} listing;

/* These make the folders on the way. */
void write_bytes(const char *path, bytes content);
void write_file(const char *path, const char *text);
void make_folder(const char *path);
/* By rename, so that no reader sees half of it. */
void replace_file(const char *path, const char *text);

bool exists(const char *path);
bytes read_file(const char *path);

/* What a glob matches, sorted. */
listing list_files(const char *pattern);
/* The one path that it matches. */
const char *only_file(const char *pattern);
/* All that it matches, end to end; empty where nothing does. */
bytes read_files(const char *pattern);
/* Waits until those files hold `text`. */
bytes await_file(const char *pattern, const char *text);

#endif
