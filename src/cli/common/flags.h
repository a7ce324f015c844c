/* The flags that stand for QUIETLOG_ variables. Parsing a flag sets its variable in this process. */
#ifndef QL_CLI_COMMON_FLAGS_H
#define QL_CLI_COMMON_FLAGS_H

#include "cli/common/options.h"
#include "rules/rule.h"

/* The flags that choose the rules, such as --drop, --use and --rules. */
extern const struct ql_option_group ql_rule_flags;
extern const struct ql_option_group ql_setting_flags;
/* Sets the variable behind the flag --NAME. */
void ql_set_flag_variable(const char *name, const char *value);
bool ql_dir_flag_was_given(void);
/* The rules-file line for a flag such as --drop VALUE. From malloc. */
char *ql_rule_of_flag(const char *statement, const char *value);
/* Records a flag that stands for rules. Returns the rules of all such flags so far, valid until the next call. */
const char *ql_add_rule_flag(const char *name, const char *value);

/* The library's messages name variables. Where the user typed a flag, the functions below name the flag instead. */
const char *ql_flag_or_variable(const char *variable);
bool ql_is_from_flag(const struct ql_source_line *line);
/* FILE:LINE, or the flag and its value. From malloc. */
char *ql_describe_line(const struct ql_source_line *line);
void ql_report_rule_problem(const struct ql_problem *problem);
/* Reports the problems that the set has kept, then the number of the rest. `kind` is a noun such as "warning". */
void ql_report_rule_problems(const struct ql_ruleset *set, const char *kind);
/* `problem` starts with a variable's name. */
void ql_report_setting_problem(const char *problem);

#endif
