#include "cli/program/library.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/hash.h"
#include "cli/common/console.h"
#include "sys/files.h"

#define LIBRARY "libquietlog.so"
#define SEPARATORS ": "
#if defined(__x86_64__)
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif

static bool find_library_in(ql_span parent, const char *directory, char path[PATH_MAX])
{
    char resolved[PATH_MAX];
    char *joined = ql_format("%.*s%s", QL_SPAN_ARGS(parent), directory);
    bool exists = realpath(joined, resolved);
    free(joined);
    return exists && snprintf(path, PATH_MAX, "%s/" LIBRARY, resolved) < PATH_MAX && access(path, R_OK) == 0;
}

static bool find_library(char path[PATH_MAX])
{
    /* Relative to the command. ../data/lib is in an unpacked wheel, which uv may symlink to. */
    static const char *const directories[] = {".", "../lib", "../lib64", ("../lib/" MULTIARCH), "../data/lib"};
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own) && !realpath((const char *)getauxval(AT_EXECFN), own))
        own[0] = '\0';
    ql_span directory = ql_span_directory(ql_span_of(own));
    for (size_t i = 0; directory.length && i < QL_COUNT(directories); i++)
        if (find_library_in(directory, directories[i], path))
            return true;
#ifdef QL_LIBDIR
    if (find_library_in(QL_SPAN(""), QL_LIBDIR, path))
        return true;
#endif
    ql_error("cannot find " LIBRARY " in %.*s or in ../lib from there; keep it beside the command, or install both",
             QL_SPAN_ARGS(directory));
    return false;
}

/* The loader splits LD_PRELOAD at spaces and colons, expands tokens such as $LIB, and has no quoting. */
static bool is_valid_preload_path(const char *path)
{
    return path[0] == '/' && !strpbrk(path, SEPARATORS "$");
}

/* Anyone who could write to the directory could inject code into the user's programs. */
static bool make_private_directory(const char *path)
{
    struct stat status;
    return (mkdir(path, 0700) == 0 || errno == EEXIST) && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* For a path that LD_PRELOAD cannot hold. The symlink is local, so other machines of a job will not find it. */
static bool replace_with_symlink(char library[PATH_MAX])
{
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < QL_COUNT(parents); i++) {
        if (!parents[i] || !is_valid_preload_path(parents[i]))
            continue;
        char *directory = ql_format("%s/quietlog-%u", parents[i], geteuid());
        char *link = ql_format("%s/libquietlog-%016lx.so", directory, ql_hash_span(0, ql_span_of(library)));
        bool is_linked = make_private_directory(directory) && ql_replace_link(link, library) == 0;
        if (is_linked)
            snprintf(library, PATH_MAX, "%s", link);
        free(link);
        free(directory);
        if (is_linked)
            return true;
    }
    ql_error("cannot preload %s: LD_PRELOAD allows no space, colon or $, and no symlink can be made in /tmp; "
             "install quietlog under another path",
             library);
    return false;
}

static bool is_quietlog(ql_span entry)
{
    ql_span name = ql_span_base_name(entry);
    return ql_span_starts(name, LIBRARY) || ql_glob_matches(QL_SPAN("libquietlog-*.so"), name);
}

/* The library goes last, because a sanitizer's runtime must be first. */
static void set_preload(const char *library)
{
    const char *rest = ql_span_of(getenv("LD_PRELOAD")).bytes;
    char *list = NULL;
    while (*(rest += strspn(rest, SEPARATORS))) {
        ql_span entry = {rest, strcspn(rest, SEPARATORS)};
        if (!is_quietlog(entry))
            ql_append_item(&list, ":", entry);
        rest += entry.length;
    }
    if (library)
        ql_append_item(&list, ":", ql_span_of(library));
    if ((list ? setenv("LD_PRELOAD", list, 1) : unsetenv("LD_PRELOAD")) != 0)
        ql_check_alloc(NULL);
    free(list);
}

bool ql_preload_library(void)
{
    char path[PATH_MAX];
    if (!find_library(path) || (!is_valid_preload_path(path) && !replace_with_symlink(path)))
        return false;
    set_preload(path);
    return true;
}

void ql_remove_preload(void)
{
    set_preload(NULL);
}
