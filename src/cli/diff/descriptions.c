/* Compares the run.json of two runs. */
#include "base/glob.h"
#include "cli/common/console.h"
#include "cli/common/json.h"
#include "cli/common/text.h"
#include "cli/diff/sides.h"
#include "cli/runs/description.h"

static const struct section {
    const char *heading;
    const char *path;      /* member names that lead to an object, separated by spaces */
    const char *members;   /* globs for the members to compare */
    const char *separator; /* between a member's name and its value */
} sections[] = {
    {"command", "", "command cwd", " "},
    {"commit", "git", "*", " "},
    {"python", "python", "version executable", " "},
    {"packages", "python packages", "*", " "},
    {"packages", "", "quietlog", " "},
    {"variables", "env", "*", "="},
    {"machine", "", "host kernel os arch cpu* gpus driver cuda* cudnn rocm", " "},
};

/* These variables differ between any two jobs, and do not affect the outcome. */
static const char ignored_variables[] =
    "QUIETLOG_NAME QUIETLOG_RUN *_PORT *_ADDR *_HOST_IP *_JOBID *_JOB_ID *_STEP_ID RANK LOCAL_RANK "
    "OMPI_COMM_WORLD_*RANK "
    "SLURM_JOB_*_TIME SLURM_JOB_NAME SLURM_JOB_NODELIST TORCHELASTIC_ERROR_FILE TORCHELASTIC_RUN_ID "
    "I_MPI_INFO_* I_MPI_PIN_INFO MPIR_CVAR_CH3_INTERFACE_HOSTNAME";

/* Quotes an argument that contains spaces, to distinguish it from two arguments. */
static void print_value(ql_span value, bool is_item, struct ql_arena *arena)
{
    char opener = ql_span_at(value, 0);
    if (opener != '[' && opener != '{') {
        ql_span text = ql_description_text(value, arena);
        const char *quote = is_item && (!text.length || ql_span_contains(text, " ")) ? "'" : "";
        fputs(quote, stdout);
        ql_print_sanitized(stdout, text, QL_ANY_WIDTH);
        fputs(quote, stdout);
        return;
    }
    struct ql_json_items items = ql_json_open(value, opener);
    const char *separator = "";
    for (ql_span name, item; ql_json_next(&items, &name, &item); separator = " ") {
        fputs(separator, stdout);
        print_value(item, true, arena);
    }
    fputs(*separator ? "" : "none", stdout);
}

static void print_member(const struct section *section, enum ql_side side, ql_span name, ql_span value,
                         struct ql_arena *arena)
{
    if (!value.length || ql_span_is(value, "null"))
        return;
    ql_begin_difference(section->heading, side);
    if (!ql_span_is(name, section->heading)) {
        ql_print_sanitized(stdout, name, QL_ANY_WIDTH);
        fputs(section->separator, stdout);
    }
    print_value(value, false, arena);
    ql_end_difference();
}

/* Members that both sides have are printed in the pass over the first side. */
static bool diff_members(const struct section *section, const ql_span objects[QL_SIDES], enum ql_side side,
                         struct ql_arena *arena)
{
    bool differ = false;
    struct ql_json_items members = ql_json_open(objects[side], '{');
    for (ql_span name = QL_SPAN(""), value; ql_json_next(&members, &name, &value);) {
        if (!ql_any_glob_matches(ql_span_of(section->members), name) ||
            ql_any_glob_matches(QL_SPAN(ignored_variables), name))
            continue;
        ql_span other = ql_json_member(objects[!side], ql_check_alloc(ql_arena_copy(arena, name)));
        if (side == QL_FIRST ? ql_span_equal(value, other) : other.length > 0)
            continue;
        print_member(section, side, name, value, arena);
        print_member(section, !side, name, other, arena);
        differ = true;
    }
    return differ;
}

static ql_span object_at(ql_span object, ql_span path, struct ql_arena *arena)
{
    while (path.length)
        object = ql_json_member(object, ql_check_alloc(ql_arena_copy(arena, ql_span_split(&path, ' '))));
    return object;
}

bool ql_diff_descriptions(const ql_span descriptions[QL_SIDES], struct ql_arena *arena)
{
    bool differ = false;
    for (const struct section *section = sections; section < sections + QL_COUNT(sections); section++) {
        ql_span path = ql_span_of(section->path);
        ql_span objects[] = {object_at(descriptions[QL_FIRST], path, arena),
                             object_at(descriptions[QL_SECOND], path, arena)};
        /* If only one run used Python, listing its hundreds of packages would bury the real differences. */
        if (ql_span_contains(path, "packages") && (!objects[QL_FIRST].length || !objects[QL_SECOND].length))
            continue;
        for (enum ql_side side = 0; side < QL_SIDES; side++)
            differ |= diff_members(section, objects, side, arena);
    }
    return differ;
}
