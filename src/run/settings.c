#include "run/settings.h"

#include "base/hash.h"

static const char *value_of(const char *const *environment, const char *name)
{
    const char *value = ql_env_find(environment, ql_span_of(name));
    return value && *value ? value : NULL;
}

/* The value's place among the words of `choices`, counted from 1; 0 if it is unset or wrong. */
static unsigned choose(struct ql_settings *settings, const char *const *environment, const char *name,
                       const char *choices)
{
    ql_span value = ql_span_trim(ql_span_of(value_of(environment, name)));
    ql_span rest = ql_span_of(choices);
    for (unsigned place = 1; value.length && rest.length; place++) {
        ql_span choice = ql_span_trim(ql_span_split(&rest, ','));
        if (choice.length == value.length && strncasecmp(choice.bytes, value.bytes, value.length) == 0)
            return place;
    }
    if (value.length) {
        struct ql_text problem = QL_TEXT(settings->problem);
        ql_text_format(&problem, "%s cannot be \"%.*s\"; use one of: %s", name, QL_SPAN_ARGS(ql_span_first(value, 60)),
                       choices);
    }
    return 0;
}

static unsigned choose_or_first(struct ql_settings *settings, const char *const *environment, const char *name,
                                const char *choices)
{
    unsigned place = choose(settings, environment, name, choices);
    return place ? place - 1 : 0;
}

static uint64_t hash_settings(const char *const *environment)
{
    uint64_t hash = 0;
    for (; environment && *environment; environment++) {
        if (**environment != 'Q')
            continue;
        ql_span entry = ql_span_of(*environment);
        if (ql_span_starts(entry, "QUIETLOG_") && !ql_span_starts(entry, QL_STATE_VARIABLE "=") &&
            ql_span_find_byte(entry, '=') + 1 < entry.length)
            hash += ql_hash_span(0, entry); /* A sum, because shells reorder the environment. */
    }
    return hash;
}

void ql_settings_read(struct ql_settings *settings, const char *const *environment)
{
    *settings = (struct ql_settings){
        .off = ql_span_is(ql_span_of(value_of(environment, "QUIETLOG")), "0"),
        .hash = hash_settings(environment),
    };
    if (!settings->hash)
        return;
    settings->rules = value_of(environment, "QUIETLOG_RULES");
    settings->inline_rules = value_of(environment, "QUIETLOG_INLINE");
    settings->show = value_of(environment, "QUIETLOG_SHOW");
    settings->name = value_of(environment, "QUIETLOG_NAME");
    settings->run = value_of(environment, "QUIETLOG_RUN");
    settings->split = choose(settings, environment, "QUIETLOG_SPLIT", "thread, process, rank");
    settings->format = choose_or_first(settings, environment, "QUIETLOG_FORMAT", "plain, stamped, jsonl");
    settings->streams = choose_or_first(settings, environment, "QUIETLOG_STREAMS", "logs, stderr, all");
    settings->notes = choose(settings, environment, "QUIETLOG_NOTES", "0, 1");
    settings->blame = choose_or_first(settings, environment, "QUIETLOG_BLAME", "0, 1");

    const char *directory = value_of(environment, "QUIETLOG_DIR");
    ql_span typed = ql_span_of(directory);
    if (ql_span_is(typed, "0"))
        settings->files = QL_NO_FILES_LINES_COUNTED;
    else if (ql_span_is(typed, "1") || ql_span_is(typed, "-"))
        settings->files = QL_NO_FILES_LINES_STAY;
    else
        settings->directory = directory;
}
