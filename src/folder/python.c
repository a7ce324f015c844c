#include "folder/python.h"

#include "base/text.h"
#include "folder/python_home.h"
#include "job/environment.h"
#include "job/run.h"
#include "shm/names.h"
#include "sys/files.h"

enum { MAX_PACKAGES = 2048 };

struct package {
    ql_span name;
    ql_span version;
};

struct inventory {
    struct ql_arena *arena;
    const char *series;       /* as in directory names: "3.11", or "3.14t" for a free-threaded build */
    struct package *packages; /* sorted by name */
    size_t count;
};

static bool is_package_manager(const char *script)
{
    ql_span names = QL_SPAN("conda,mamba,poetry,pipenv,pdm,hatch,tox,nox,pip,pip3,venv,virtualenv,ensurepip");
    return ql_span_in_list(ql_span_base_name(ql_span_of(script)), names, ',');
}

bool ql_python_runs_a_job(const char *const *arguments)
{
    const char *const *word = arguments + 1;
    for (; *word && **word == '-'; word++) {
        /* Options combine, as in -uc. The first that takes a value uses the rest of the word, or the next word. */
        const char *letter = (*word)[1] == '-' ? "" : *word + strcspn(*word, "cmWX");
        if (*letter == 'c' || !(*word)[1])
            return false;
        if (*letter == 'm' && letter[1])
            return !is_package_manager(letter + 1);
        word += (*letter == 'W' || *letter == 'X') && !letter[1] && word[1];
    }
    return *word && !is_package_manager(*word);
}

static int compare_names(ql_span a, ql_span b)
{
    for (size_t i = 0; i < a.length && i < b.length; i++)
        if ((a.bytes[i] | 0x20) != (b.bytes[i] | 0x20))
            return (a.bytes[i] | 0x20) - (b.bytes[i] | 0x20);
    return (int)a.length - (int)b.length;
}

/* An entry is NAME-VERSION.dist-info or NAME-VERSION[-pyX.Y].egg-info. The first entry wins, as in an import. */
static bool add_package(const char *entry, void *context)
{
    struct inventory *inventory = context;
    if (!ql_span_ends(ql_span_of(entry), ".dist-info") && !ql_span_ends(ql_span_of(entry), ".egg-info"))
        return true;
    ql_span rest = ql_span_of(ql_arena_copy(inventory->arena, (ql_span){entry, (size_t)(strrchr(entry, '.') - entry)}));
    ql_span name = ql_span_split(&rest, '-');
    ql_span version = ql_span_split(&rest, '-');
    struct package *slot = inventory->packages;
    struct package *end = slot + inventory->count;
    while (slot < end && compare_names(slot->name, name) < 0)
        slot++;
    if (version.length && inventory->count < MAX_PACKAGES && (slot == end || compare_names(slot->name, name))) {
        memmove(slot + 1, slot, (size_t)(end - slot) * sizeof *slot);
        *slot = (struct package){name, version};
        inventory->count++;
    }
    return true;
}

__attribute__((format(printf, 2, 3))) static void scan_directory(struct inventory *inventory, const char *format, ...)
{
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    va_list args;
    va_start(args, format);
    ql_text_vformat(&path, format, args);
    va_end(args);
    ql_each_entry(buffer, add_package, inventory);
}

static void scan_prefix(struct inventory *inventory, ql_span prefix)
{
    scan_directory(inventory, "%.*s/lib/python%s/site-packages", QL_SPAN_ARGS(prefix), inventory->series);
    scan_directory(inventory, "%.*s/lib64/python%s/site-packages", QL_SPAN_ARGS(prefix), inventory->series);
}

/* Scans the package directories in the order of sys.path. */
static void scan_sys_path(struct inventory *inventory, const struct ql_python_home *home)
{
    for (ql_span rest = ql_variable(ql_run.environment, "PYTHONPATH"); rest.length;) {
        ql_span directory = ql_span_split(&rest, ':');
        scan_directory(inventory, "%.*s", QL_SPAN_ARGS(directory));
    }
    if (home->environment.length)
        scan_prefix(inventory, home->environment);
    if (!home->sees_base_packages)
        return;
    ql_span user = ql_variable(ql_run.environment, "PYTHONUSERBASE");
    if (!user.length)
        user = ql_span_of(ql_arena_join(inventory->arena, ql_variable(ql_run.environment, "HOME"), QL_SPAN("/.local")));
    if (!ql_variable(ql_run.environment, "PYTHONNOUSERSITE").length)
        scan_prefix(inventory, user);
    /* Debian's package directories. */
    scan_directory(inventory, "%.*s/local/lib/python%s/dist-packages", QL_SPAN_ARGS(home->prefix), inventory->series);
    scan_directory(inventory, "%.*s/lib/python%c/dist-packages", QL_SPAN_ARGS(home->prefix), inventory->series[0]);
    scan_prefix(inventory, home->prefix);
}

static void add_member(struct ql_text *json, const char *before, ql_span name, ql_span value)
{
    ql_text_add(json, ql_span_of(before));
    ql_text_add_json(json, name);
    ql_text_add(json, QL_SPAN(": "));
    ql_text_add_json(json, value);
}

ql_span ql_describe_python(ql_span banner, struct ql_arena *arena)
{
    ql_span version = ql_span_split(&banner, ' ');
    ql_span numbers = version;
    ql_span major = ql_span_split(&numbers, '.');
    ql_span minor = ql_span_split(&numbers, '.');
    bool is_free_threaded = ql_span_contains(banner, "free-threading");
    char series[16];
    struct ql_text text = QL_TEXT(series);
    ql_text_format(&text, "%.*s.%.*s%s", QL_SPAN_ARGS(major), QL_SPAN_ARGS(minor), is_free_threaded ? "t" : "");

    struct inventory inventory = {arena, series, QL_NEW(arena, struct package, MAX_PACKAGES), 0};
    char *buffer = ql_arena_alloc(arena, QL_PYTHON_TEXT_BYTES);
    if (!inventory.packages || !buffer)
        return QL_SPAN("");
    struct ql_python_home home = ql_find_python_home(arena);
    scan_sys_path(&inventory, &home);

    struct ql_text json = ql_text_in(buffer, QL_PYTHON_TEXT_BYTES);
    add_member(&json, "{\n    ", QL_SPAN("version"), version);
    add_member(&json, ",\n    ", QL_SPAN("executable"), home.executable);
    ql_text_add(&json, QL_SPAN(",\n    \"packages\": {"));
    for (size_t i = 0; i < inventory.count; i++)
        add_member(&json, i ? ",\n      " : "\n      ", inventory.packages[i].name, inventory.packages[i].version);
    ql_text_add(&json, QL_SPAN("\n    }\n  }"));
    return json.overflowed ? QL_SPAN("") : ql_text_span(&json);
}
