#include "cli/python.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/python_home.h"
#include "run/shared.h"
#include "sys/files.h"

enum { MAX_PACKAGES = 2048 };

struct package {
    const char *name;
    const char *version;
};

struct inventory {
    struct ql_arena *arena;
    struct package *packages;
    size_t count;
};

/* An entry is NAME-VERSION.dist-info or NAME-VERSION[-pyX.Y].egg-info. The first of a name wins, as in an import. */
static bool notice_entry(const char *entry, void *context)
{
    struct inventory *inventory = context;
    ql_span rest = ql_span_of(entry);
    if (!ql_span_ends(rest, ".dist-info") && !ql_span_ends(rest, ".egg-info"))
        return true;
    rest.length = (size_t)(strrchr(entry, '.') - entry);
    const char *name = ql_must_have(ql_arena_copy(inventory->arena, ql_span_split(&rest, '-')));
    const char *version = ql_must_have(ql_arena_copy(inventory->arena, ql_span_split(&rest, '-')));
    bool is_new = *version && inventory->count < MAX_PACKAGES;
    for (size_t i = 0; is_new && i < inventory->count; i++)
        is_new = strcasecmp(inventory->packages[i].name, name) != 0;
    if (is_new)
        inventory->packages[inventory->count++] = (struct package){name, version};
    return true;
}

static void look_in(struct inventory *inventory, char *allocated_path)
{
    ql_each_entry(allocated_path, notice_entry, inventory);
    free(allocated_path);
}

static void look_in_prefix(struct inventory *inventory, const char *prefix, const char *series)
{
    look_in(inventory, ql_format("%s/lib/python%s/site-packages", prefix, series));
    look_in(inventory, ql_format("%s/lib64/python%s/site-packages", prefix, series));
}

/* In the order of sys.path. */
static void take_inventory(struct inventory *inventory, const struct ql_python_home *home)
{
    for (ql_span rest = ql_span_of(getenv("PYTHONPATH")); rest.length;) {
        ql_span directory = ql_span_split(&rest, ':');
        look_in(inventory, ql_format("%.*s", QL_SPAN_ARGS(directory)));
    }
    if (home->environment)
        look_in_prefix(inventory, home->environment, home->series);
    if (!home->sees_base_packages)
        return;
    const char *user = getenv("HOME");
    if (user && !getenv("PYTHONNOUSERSITE"))
        look_in(inventory, ql_format("%s/.local/lib/python%s/site-packages", user, home->series));
    look_in_prefix(inventory, home->prefix, home->series);
    /* Debian's own places. */
    look_in(inventory, ql_format("%s/local/lib/python%s/dist-packages", home->prefix, home->series));
    look_in(inventory, ql_format("%s/lib/python%c/dist-packages", home->prefix, home->series[0]));
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct package *)a)->name, ((const struct package *)b)->name);
}

static void add_member(struct ql_text *json, const char *before, const char *name, const char *value)
{
    ql_text_add(json, ql_span_of(before));
    ql_text_add_json(json, ql_span_of(name));
    ql_text_add(json, QL_SPAN(": "));
    ql_text_add_json(json, ql_span_of(value));
}

ql_span ql_describe_python(const struct ql_program *program, struct ql_arena *arena)
{
    struct ql_python_home home;
    if (!ql_find_python(program, &home, arena))
        return QL_SPAN("");
    struct inventory inventory = {arena, ql_must_have(QL_NEW(arena, struct package, MAX_PACKAGES)), 0};
    take_inventory(&inventory, &home);
    qsort(inventory.packages, inventory.count, sizeof inventory.packages[0], compare_names);

    struct ql_text json = ql_text_in(ql_must_have(ql_arena_take(arena, QL_PYTHON_BYTES)), QL_PYTHON_BYTES);
    add_member(&json, "{\n    ", "version", home.version);
    add_member(&json, ",\n    ", "executable", home.executable);
    ql_text_add(&json, QL_SPAN(",\n    \"packages\": {"));
    for (size_t i = 0; i < inventory.count; i++)
        add_member(&json, i ? ",\n      " : "\n      ", inventory.packages[i].name, inventory.packages[i].version);
    ql_text_add(&json, QL_SPAN("\n    }\n  }"));
    return json.overflowed ? QL_SPAN("") : ql_text_span(&json);
}
