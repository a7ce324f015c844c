#include "base/calendar.h"
#include "cli/common/text.h"
#include "cli/why/answer.h"

static void print_text(const char *name, ql_span text)
{
    printf(", \"%s\": ", name);
    ql_print_json_or_null(text);
}

static void print_number(const char *name, uint64_t value, bool is_known)
{
    if (is_known)
        printf(", \"%s\": %lu", name, value);
    else
        printf(", \"%s\": null", name);
}

static void print_time(const char *name, uint64_t ns)
{
    char buffer[40];
    struct ql_text text = QL_TEXT(buffer);
    if (ns)
        ql_text_add_timestamp(&text, ns);
    print_text(name, ql_text_span(&text));
}

static void print_cause(const struct ql_diagnosis *diagnosis)
{
    const struct ql_finding *cause = &diagnosis->cause;
    fputs("{\"text\": ", stdout);
    ql_print_json(cause->text);
    print_number("rank", (uint64_t)cause->rank, cause->rank != QL_NO_RANK);
    print_number("line", cause->position, cause->position);
    print_text("host", diagnosis->cause_host);
    print_time("time", diagnosis->cause_ns);
    print_text("place", cause->place);
    print_text("last_line", diagnosis->last_words);
    printf(", \"guess\": %s}", cause->is_guess ? "true" : "false");
}

static void print_ranks(const struct ql_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->rank_count; i++) {
        const struct ql_rank_state *rank = &diagnosis->ranks[i];
        printf("%s\n  {\"rank\": %d", i ? "," : "", rank->rank);
        print_text("last_line", rank->last_line);
        print_number("silent_seconds", rank->silent_seconds, rank->silent_seconds != QL_UNKNOWN_TIME);
        print_text("follow_on", rank->follow_on);
        printf(", \"ended\": %s}", rank->has_ended ? "true" : "false");
    }
}

static void print_tallied(const struct ql_diagnosis *diagnosis, bool are_errors)
{
    const char *separator = "";
    for (size_t i = 0; i < diagnosis->tallied_count; i++) {
        const struct ql_tallied *tallied = &diagnosis->tallied[i];
        if ((tallied->level >= QL_ERROR) != are_errors)
            continue;
        printf("%s\n  {\"count\": %lu", separator, tallied->count);
        print_text("text", tallied->text);
        putchar('}');
        separator = ",";
    }
}

void ql_print_answer_as_json(const struct ql_diagnosis *diagnosis)
{
    printf("{\"ending\": \"%s\"", ql_ending_name(diagnosis->ending));
    print_text("status", diagnosis->status);
    print_time("started", diagnosis->started_ns);
    print_time("ended", diagnosis->ended_ns);
    print_text("got_to", diagnosis->got_to);
    print_text("note", diagnosis->caveat);
    fputs(",\n \"cause\": ", stdout);
    if (diagnosis->cause.evidence)
        print_cause(diagnosis);
    else
        fputs("null", stdout);
    fputs(",\n \"ranks\": [", stdout);
    print_ranks(diagnosis);
    fputs("],\n \"errors\": [", stdout);
    print_tallied(diagnosis, true);
    fputs("],\n \"warnings\": [", stdout);
    print_tallied(diagnosis, false);
    puts("]}");
}
