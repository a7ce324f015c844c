#include "job/settings.h"

#include "base/hash.h"
#include "job/environment.h"

static const char *value_of(const char *const *environment, const char *name)
{
    const char *value = ql_env_find(environment, ql_span_of(name));
    return value && *value ? value : NULL;
}

/* Returns the value's position in `choices`, counted from 1, or 0 if it is unset or invalid. */
static unsigned parse_choice(struct ql_settings *settings, const char *const *environment, const char *name,
                             const char *choices)
{
    ql_span value = ql_span_trim(ql_variable(environment, name));
    ql_span rest = ql_span_of(choices);
    for (unsigned position = 1; value.length && rest.length; position++) {
        ql_span choice = ql_span_trim(ql_span_split(&rest, ','));
        if (choice.length == value.length && strncasecmp(choice.bytes, value.bytes, value.length) == 0)
            return position;
    }
    if (value.length) {
        struct ql_text problem = QL_TEXT(settings->problem);
        ql_text_format(&problem, "%s cannot be \"%.*s\"; use one of: %s", name, QL_SPAN_ARGS(ql_span_first(value, 60)),
                       choices);
    }
    return 0;
}

static unsigned parse_choice_or_default(struct ql_settings *settings, const char *const *environment, const char *name,
                                        const char *choices)
{
    unsigned position = parse_choice(settings, environment, name, choices);
    return position ? position - 1 : 0;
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

static bool parse_ranks(ql_span ranks, uint64_t rank, bool *is_listed)
{
    ranks = ql_span_trim(ranks);
    return (*is_listed = ql_span_is_nocase(ranks, "all")) || ql_parse_rank_list(ranks, rank, is_listed);
}

bool ql_settings_tee_rank(const struct ql_settings *settings, uint64_t rank)
{
    bool is_listed;
    return parse_ranks(ql_span_of(settings->tee), rank, &is_listed) && is_listed;
}

uint64_t ql_home_hash(const char *const *environment)
{
    return ql_hash_span(ql_hash_span(0, ql_variable(environment, "XDG_CONFIG_HOME")), ql_variable(environment, "HOME"));
}

/* Parses a size such as 200M, 1.5G or 64KiB. Returns 0 for anything else. */
static uint64_t parse_size(ql_span text)
{
    static const char units[] = "kmgt";
    uint64_t size;
    uint64_t thousandths = 0;
    if (!ql_span_take_number(&text, &size))
        return 0;
    if (ql_span_at(text, 0) == '.') {
        text = ql_span_from(text, 1);
        for (uint64_t worth = 100; ql_is_digit(ql_span_at(text, 0)); worth /= 10, text = ql_span_from(text, 1))
            thousandths += worth * (uint64_t)(text.bytes[0] - '0');
    }
    const char *unit = ql_is_letter(ql_span_at(text, 0)) ? strchr(units, text.bytes[0] | 0x20) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    text = ql_span_from(text, unit != NULL);
    if ((text.length && !ql_span_is_nocase(text, "b") && !(unit && ql_span_is_nocase(text, "ib"))) ||
        size >> (62 - shift))
        return 0;
    return (size << shift) + (thousandths << shift) / 1000;
}

static void parse_max_size(struct ql_settings *settings, ql_span value)
{
    enum { MIN_BYTES = 4096 };
    settings->max_size = parse_size(value);
    if (value.length && settings->max_size < MIN_BYTES) {
        struct ql_text problem = QL_TEXT(settings->problem);
        ql_text_format(&problem, "QUIETLOG_MAX_SIZE cannot be \"%.*s\"; use a size of at least 4K, such as 200M or 2G",
                       QL_SPAN_ARGS(ql_span_first(value, 60)));
    }
}

void ql_settings_read(struct ql_settings *settings, const char *const *environment)
{
    *settings = (struct ql_settings){
        .off = ql_span_is(ql_variable(environment, "QUIETLOG"), "0"),
        .hash = hash_settings(environment),
    };
    if (!settings->hash)
        return;
    settings->rules = value_of(environment, "QUIETLOG_RULES");
    settings->inline_rules = value_of(environment, "QUIETLOG_INLINE");
    settings->show = value_of(environment, "QUIETLOG_SHOW");
    settings->name = value_of(environment, "QUIETLOG_NAME");
    settings->run = value_of(environment, "QUIETLOG_RUN");
    settings->split = parse_choice(settings, environment, "QUIETLOG_SPLIT", "thread, process, rank");
    settings->format = parse_choice_or_default(settings, environment, "QUIETLOG_FORMAT", "plain, stamped, jsonl");
    settings->streams = parse_choice_or_default(settings, environment, "QUIETLOG_STREAMS", "logs, stderr, all");
    settings->notes = parse_choice(settings, environment, "QUIETLOG_NOTES", "0, 1");
    settings->is_auto = parse_choice_or_default(settings, environment, "QUIETLOG_AUTO", "0, 1");
    if (settings->is_auto && !settings->notes)
        settings->notes = QL_ALWAYS_SUMMARY;
    settings->blame = parse_choice_or_default(settings, environment, "QUIETLOG_BLAME", "0, 1");
    settings->tee = value_of(environment, "QUIETLOG_TEE");
    if (settings->tee && !parse_ranks(ql_span_of(settings->tee), 0, &(bool){false})) {
        struct ql_text problem = QL_TEXT(settings->problem);
        ql_text_format(&problem, "QUIETLOG_TEE cannot be \"%.*s\"; use all, or ranks such as 0,2-3",
                       QL_SPAN_ARGS(ql_span_first(ql_span_of(settings->tee), 60)));
    }

    const char *directory = value_of(environment, "QUIETLOG_DIR");
    ql_span typed = ql_span_of(directory);
    if (ql_span_is(typed, "0"))
        settings->files = QL_NO_FILES_LINES_COUNTED;
    else if (ql_span_is(typed, "1") || ql_span_is(typed, "-"))
        settings->files = QL_NO_FILES_LINES_STAY;
    else
        settings->directory = directory;
    parse_max_size(settings, ql_span_trim(ql_variable(environment, "QUIETLOG_MAX_SIZE")));
    unsigned hidden = parse_choice(settings, environment, "QUIETLOG_HIDDEN", "0, 1");
    settings->hidden = hidden ? hidden == 2 : settings->is_auto;
}
