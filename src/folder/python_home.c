#include "folder/python_home.h"

#include <sys/auxv.h>

#include "base/text.h"
#include "job/run.h"
#include "sys/files.h"

enum { MAX_CONFIGURATION_BYTES = 16 * 1024 };

static ql_span joined(ql_span first, ql_span second, struct ql_arena *arena)
{
    return ql_span_of(ql_arena_join(arena, first, second));
}

static ql_span parent_of(ql_span path)
{
    ql_span directory = ql_span_directory(path);
    return ql_span_first(directory, directory.length - (directory.length > 0));
}

/* Like realpath, but without malloc. A path that cannot be resolved is returned unchanged. */
static ql_span resolved(ql_span path, struct ql_arena *arena)
{
    char link[64];
    char target[PATH_MAX];
    struct ql_text text = QL_TEXT(link);
    int fd = ql_open(ql_span_of(ql_arena_copy(arena, path)).bytes, O_PATH, 0);
    ql_text_format(&text, "/proc/self/fd/%d", fd);
    ql_span found = ql_read_link(link, target, sizeof target);
    ql_close(fd);
    return found.length ? ql_span_of(ql_arena_copy(arena, found)) : path;
}

static ql_span setting_in(ql_span configuration, const char *name)
{
    while (configuration.length) {
        ql_span line = ql_span_split(&configuration, '\n');
        if (ql_span_is(ql_span_trim(ql_span_split(&line, '=')), name))
            return ql_span_trim(line);
    }
    return QL_SPAN("");
}

struct ql_python_home ql_find_python_home(struct ql_arena *arena)
{
    /* After a #! line only argv[0] has the interpreter's path. After a search of PATH only AT_EXECFN has. */
    const char *first = ql_run.arguments[0];
    ql_span invoked_path = ql_span_of(strchr(first, '/') ? first : (const char *)getauxval(AT_EXECFN));
    /* The executable may be a symlink: its location gives the environment, and its target the installation. */
    ql_span directory = resolved(joined(ql_span_directory(invoked_path), QL_SPAN("."), arena), arena);
    ql_span environment = parent_of(directory);
    ql_span configuration =
        ql_read_file(joined(environment, QL_SPAN("/pyvenv.cfg"), arena).bytes, MAX_CONFIGURATION_BYTES, arena);
    ql_span base = setting_in(configuration, "home");
    return (struct ql_python_home){
        .executable = joined(joined(directory, QL_SPAN("/"), arena), ql_span_base_name(invoked_path), arena),
        .prefix = parent_of(base.length ? resolved(base, arena) : parent_of(resolved(invoked_path, arena))),
        .environment = configuration.length ? environment : QL_SPAN(""),
        .sees_base_packages = !configuration.length ||
                              ql_span_is_nocase(setting_in(configuration, "include-system-site-packages"), "true"),
    };
}
