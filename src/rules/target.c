#include "rules/target.h"

enum { MAX_TARGET_BYTES = 200 };

static const char *const placeholders[QL_FIELD_COUNT] = {
    "{pid}", "{tid}", "{thread}", "{rank}", "{host}", "{program}", "{stream}",
};

static enum ql_placeholder placeholder_at(ql_span text)
{
    enum ql_placeholder field = 0;
    while (field < QL_FIELD_COUNT && !ql_span_starts(text, placeholders[field]))
        field++;
    return field;
}

static ql_span without_leading_dot_slash(ql_span target)
{
    while (ql_span_starts(target, "./"))
        target = ql_span_from(target, 2);
    return target;
}

static bool is_reserved(ql_span name)
{
    return ql_span_in_list(ql_span_split(&name, '/'), QL_SPAN("run.json,stats.json,rules"), ',');
}

const char *ql_target_problem(ql_span target)
{
    target = without_leading_dot_slash(target);
    if (target.length > MAX_TARGET_BYTES)
        return "this file name is longer than 200 bytes; shorten it";
    if (!target.length || ql_span_ends(target, "/"))
        return "to= needs a file name, such as to=noise.log";
    if (is_reserved(target))
        return "this file name is reserved for quietlog; choose another";
    for (ql_span rest = target; rest.length;) {
        ql_span component = ql_span_split(&rest, '/');
        if (!component.length || ql_span_is(component, "..") || ql_span_is(component, "~"))
            return "to= cannot leave the run's folder; give a name inside it, and move the folder with QUIETLOG_DIR";
        if (component.bytes[0] == '.')
            return "names that start with a dot are quietlog's own; leave the dot out";
    }
    for (size_t i = 0; i < target.length; i++)
        if (target.bytes[i] == '{' && placeholder_at(ql_span_from(target, i)) == QL_FIELD_COUNT)
            return "unknown placeholder; use {pid} {tid} {thread} {rank} {host} {program} or {stream}";
    return NULL;
}

bool ql_target_uses(ql_span target, enum ql_placeholder field)
{
    return ql_span_contains(target, placeholders[field]);
}

void ql_target_expand(ql_span target, const ql_span values[QL_FIELD_COUNT], struct ql_text *name)
{
    size_t start = name->length;
    for (target = without_leading_dot_slash(target); target.length;) {
        enum ql_placeholder field = target.bytes[0] == '{' ? placeholder_at(target) : QL_FIELD_COUNT;
        if (field == QL_FIELD_COUNT)
            ql_text_add_char(name, target.bytes[0]);
        else
            ql_text_add_file_name(name, values[field].length ? values[field] : QL_SPAN("_"));
        target = ql_span_from(target, field == QL_FIELD_COUNT ? 1 : strlen(placeholders[field]));
    }
    if (is_reserved(ql_span_from(ql_text_span(name), start)))
        name->bytes[start] = '_';
}
