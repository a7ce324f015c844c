/* Prints a diagnosis for `quietlog why --json`. */
#include "cli/common/text.h"
#include "cli/why/answer.h"

static void print_cause(const struct ql_diagnosis *diagnosis)
{
    const struct ql_finding *cause = &diagnosis->cause;
    fputs("{\"text\": ", stdout);
    ql_print_json(cause->text);
    ql_print_number_member("rank", (uint64_t)cause->rank, cause->rank != QL_NO_RANK);
    ql_print_number_member("line", cause->position, cause->position);
    ql_print_text_member("host", diagnosis->cause_host);
    ql_print_time_member("time", diagnosis->cause_ns);
    ql_print_text_member("place", cause->place);
    ql_print_text_member("last_line", diagnosis->last_words);
    printf(", \"guess\": %s}", cause->is_guess ? "true" : "false");
}

static void print_ranks(const struct ql_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->rank_count; i++) {
        const struct ql_rank_state *rank = &diagnosis->ranks[i];
        printf("%s\n  {\"rank\": %d", i ? "," : "", rank->rank);
        ql_print_text_member("last_line", rank->last_line);
        ql_print_number_member("silent_seconds", rank->silent_seconds, rank->silent_seconds != QL_UNKNOWN_TIME);
        ql_print_text_member("follow_on", rank->follow_on);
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
        ql_print_text_member("text", tallied->text);
        putchar('}');
        separator = ",";
    }
}

void ql_print_answer_as_json(const struct ql_diagnosis *diagnosis)
{
    printf("{\"ending\": \"%s\"", ql_ending_name(diagnosis->ending));
    ql_print_text_member("status", diagnosis->status);
    ql_print_time_member("started", diagnosis->started_ns);
    ql_print_time_member("ended", diagnosis->ended_ns);
    ql_print_text_member("got_to", diagnosis->got_to);
    ql_print_text_member("note", diagnosis->caveat);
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
