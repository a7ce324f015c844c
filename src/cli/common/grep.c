#include "cli/common/grep.h"

#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "sys/os.h"

struct ql_grep *ql_grep_new(const char *command, const char *flag, const char *pattern)
{
    struct ql_grep *grep = ql_check_alloc(calloc(1, sizeof *grep));
    char *rule = ql_rule_of_flag("keep", pattern);
    struct ql_rules_request request = {.added = ql_span_of(rule), .files = "", .packs = ql_lean_packs};
    grep->rules = ql_check_alloc(ql_rules_load(&request));
    free(rule);
    struct ql_ruleset *set = &grep->rules->set;
    grep->compiler = (struct ql_compiler){.arena = set->arena};
    struct ql_pattern_error fault;
    if (set->problems)
        ql_usage_error(command, "--%s \"%s\": %s", flag, pattern, set->problems->reason);
    if (ql_pattern_find_error(&set->rules->pattern, &grep->compiler, &fault))
        ql_usage_error(command, "--%s \"%s\": %s", flag, pattern, fault.reason);
    grep->scratch.platform = &ql_os;
    ql_pattern_init(&grep->pattern, &set->rules->pattern, &grep->compiler);
    return grep;
}

enum ql_match ql_grep_match(struct ql_grep *grep, struct ql_subject subject)
{
    if (ql_rule_is_wildcard(grep->rules->set.rules))
        return QL_MATCH;
    return ql_pattern_match(&grep->pattern, subject, &grep->scratch);
}

void ql_grep_release(struct ql_grep *grep)
{
    ql_match_scratch_release(&grep->scratch);
    ql_compiler_release(&grep->compiler);
    ql_rules_release(grep->rules);
    free(grep);
}
