#include "cli/python_home.h"

#include <glob.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/text.h"
#include "cli/console.h"
#include "sys/files.h"

enum { SMALL_FILE_BYTES = 16 * 1024, MAX_BINARY_BYTES = 16 * 1024 * 1024 };

static const char *kept(ql_span text, struct ql_arena *arena)
{
    return ql_must_have(ql_arena_copy(arena, text));
}

__attribute__((format(printf, 2, 3))) static const char *path_of(struct ql_arena *arena, const char *format, ...)
{
    char buffer[PATH_MAX];
    struct ql_text text = QL_TEXT(buffer);
    va_list args;
    va_start(args, format);
    ql_text_vformat(&text, format, args);
    va_end(args);
    return kept(ql_text_span(&text), arena);
}

static const char *parent_of(const char *path, struct ql_arena *arena)
{
    ql_span directory = ql_span_directory(ql_span_of(path));
    return kept(ql_span_first(directory, directory.length - (directory.length > 0)), arena);
}

static const char *resolved(const char *path, struct ql_arena *arena)
{
    char buffer[PATH_MAX];
    return realpath(path, buffer) ? kept(ql_span_of(buffer), arena) : path;
}

static ql_span contents_of(const char *directory, const char *name, struct ql_arena *arena)
{
    return ql_read_file(path_of(arena, "%s/%s", directory, name), SMALL_FILE_BYTES, arena);
}

static bool names_python(const char *path)
{
    ql_span name = ql_span_base_name(ql_span_of(path));
    return ql_span_is(name, "python") || ql_glob_matches(QL_SPAN("python[23]*"), name);
}

/* As pyenv chooses: its variable, the nearest .python-version, then its global setting. */
static ql_span pyenv_version(const char *root, struct ql_arena *arena)
{
    ql_span versions = ql_span_of(getenv("PYENV_VERSION"));
    for (const char *place = resolved(".", arena); !versions.length && *place; place = parent_of(place, arena))
        versions = contents_of(place, ".python-version", arena);
    if (!versions.length)
        versions = contents_of(root, "version", arena);
    ql_span first = ql_span_split(&versions, '\n');
    return ql_span_trim(ql_span_split(&first, ':'));
}

static bool is_shim(const char *path)
{
    return ql_span_ends(ql_span_directory(ql_span_of(path)), "/shims/");
}

/* NULL where pyenv leaves it to the system. "3.11" stands for the newest 3.11 that is installed. */
static const char *behind_shim(const char *shim, struct ql_arena *arena)
{
    const char *root = parent_of(parent_of(shim, arena), arena);
    const char *start = path_of(arena, "%s/versions/%s", root, kept(pyenv_version(root, arena), arena));
    const char *name = ql_span_base_name(ql_span_of(shim)).bytes;
    const char *newest = path_of(arena, "%s/bin/%s", start, name);
    if (access(newest, X_OK) == 0)
        return newest;
    glob_t found = {0};
    newest = NULL;
    glob(path_of(arena, "%s.[0-9]*/bin/%s", start, name), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
            newest = kept(ql_span_of(found.gl_pathv[i]), arena);
    globfree(&found);
    return newest;
}

static const char *python_in_path(struct ql_arena *arena)
{
    for (ql_span rest = ql_span_of(getenv("PATH")); rest.length;) {
        ql_span directory = ql_span_split(&rest, ':');
        for (int has_digit = 0; has_digit <= 1; has_digit++) {
            const char *path = path_of(arena, "%.*s/python%s", QL_SPAN_ARGS(directory), has_digit ? "3" : "");
            if (access(path, X_OK) == 0 && (!is_shim(path) || (path = behind_shim(path, arena))))
                return path;
        }
    }
    return NULL;
}

static const char *interpreter_of(const struct ql_program *program, struct ql_arena *arena)
{
    const char *path = names_python(program->interpreter) ? program->interpreter : NULL;
    path = names_python(program->path) ? program->path : path;
    if (path && is_shim(path))
        path = behind_shim(path, arena);
    return path ? path : python_in_path(arena);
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

/* The first `count` numbers of "3.11.2.final.0"; empty if it has fewer. */
static ql_span leading_numbers(ql_span text, int count)
{
    ql_span rest = text;
    uint64_t number;
    for (int i = 0; i < count; i++) {
        if (i && ql_span_at(rest, 0) != '.')
            return QL_SPAN("");
        rest = ql_span_from(rest, i > 0);
        if (!ql_span_take_number(&rest, &number))
            return QL_SPAN("");
    }
    return ql_span_first(text, text.length - rest.length);
}

static ql_span series_in_name(const char *path)
{
    return leading_numbers(ql_span_from(ql_span_base_name(ql_span_of(path)), strlen("python")), 2);
}

static const char *series_in_prefix(const char *prefix, struct ql_arena *arena)
{
    glob_t found = {0};
    glob(path_of(arena, "%s/lib*/python[23].*", prefix), 0, NULL, &found);
    const char *series = kept(found.gl_pathc ? series_in_name(found.gl_pathv[0]) : QL_SPAN(""), arena);
    globfree(&found);
    return series;
}

/* The first whole string in `text`, between quotes or NULs, that is a version of this series. */
static ql_span version_in(ql_span text, const char *series, char delimiter)
{
    char buffer[32];
    struct ql_text start = QL_TEXT(buffer);
    ql_text_add_char(&start, delimiter);
    ql_text_format(&start, "%s.", series);
    for (size_t at; (at = ql_span_find(text, ql_text_span(&start))) != QL_NOT_FOUND;) {
        text = ql_span_from(text, at + 1);
        ql_span version = ql_span_first(text, ql_span_find_byte(text, delimiter));
        ql_span numbers = leading_numbers(version, 3);
        if (numbers.length && version.length <= numbers.length + strlen("rc10+"))
            return version;
    }
    return QL_SPAN("");
}

/* The header comes first, since pyvenv.cfg is not renewed when the base is upgraded. */
static ql_span version_of(const struct ql_python_home *home, ql_span configured, struct ql_arena *arena)
{
    const char *header = path_of(arena, "include/python%s/patchlevel.h", home->series);
    ql_span version = version_in(contents_of(home->prefix, header, arena), home->series, '"');
    if (!version.length)
        version = configured;
    if (!version.length)
        version = version_in(ql_read_file(home->executable, MAX_BINARY_BYTES, arena), home->series, '\0');
    return version.length ? version : ql_span_of(home->series);
}

bool ql_find_python(const struct ql_program *program, struct ql_python_home *home, struct ql_arena *arena)
{
    const char *interpreter = interpreter_of(program, arena);
    if (!interpreter)
        return false;
    /* The link itself says which environment is meant, and its target which installation. */
    const char *directory = resolved(parent_of(interpreter, arena), arena);
    const char *environment = parent_of(directory, arena);
    const char *real = resolved(interpreter, arena);
    ql_span configuration = contents_of(environment, "pyvenv.cfg", arena);
    ql_span base = setting_in(configuration, "home");
    ql_span version = setting_in(configuration, "version");
    version = leading_numbers(version.length ? version : setting_in(configuration, "version_info"), 3);
    ql_span series = version.length ? leading_numbers(version, 2) : series_in_name(real);
    *home = (struct ql_python_home){
        .executable = path_of(arena, "%s/%s", directory, ql_span_base_name(ql_span_of(interpreter)).bytes),
        .prefix = parent_of(base.length ? resolved(kept(base, arena), arena) : parent_of(real, arena), arena),
        .environment = configuration.length ? environment : NULL,
        .sees_base_packages = !configuration.length ||
                              ql_span_is_nocase(setting_in(configuration, "include-system-site-packages"), "true"),
    };
    home->series = series.length ? kept(series, arena) : series_in_prefix(environment, arena);
    if (!*home->series)
        return false;
    home->version = kept(version_of(home, version, arena), arena);
    return true;
}
