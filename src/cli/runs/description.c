#include "cli/runs/description.h"

#include <stdlib.h>
#include <time.h>

#include "base/calendar.h"
#include "cli/common/console.h"
#include "cli/common/json.h"
#include "folder/run_json.h"
#include "sys/files.h"

ql_span ql_description_read(const char *folder, struct ql_arena *arena)
{
    const char *path = ql_check_alloc(ql_arena_join(arena, ql_span_of(folder), QL_SPAN("/run.json")));
    ql_span description = ql_read_file(path, QL_RUN_JSON_BYTES, arena);
    struct ql_json_items members = ql_json_open(description, '{');
    for (ql_span name, value; ql_json_next(&members, &name, &value);)
        continue;
    return members.is_malformed ? QL_SPAN("") : description;
}

ql_span ql_description_text(ql_span value, struct ql_arena *arena)
{
    if (ql_span_starts(value, "\""))
        return ql_json_string(value, ql_check_alloc(ql_arena_alloc(arena, value.length)));
    return ql_span_is(value, "null") ? QL_SPAN("") : value;
}

uint64_t ql_description_time_ns(ql_span value)
{
    struct tm time = {0};
    char *text = ql_format("%.*s", QL_SPAN_ARGS(value));
    time_t seconds = strptime(text, "\"%FT%T", &time) ? timegm(&time) : 0;
    free(text);
    return seconds > 0 ? (uint64_t)seconds * QL_NS_PER_SECOND : 0;
}
