/* The flags that stand for QUIETLOG_ variables. Each sets its variable in this process's environment at once. */
#ifndef QL_CLI_COMMON_FLAGS_H
#define QL_CLI_COMMON_FLAGS_H

#include "cli/common/options.h"

/* Which rules apply: --rules, --show, --inline, --use, --drop and its like. */
extern const struct ql_option_group ql_rule_flags;
/* The other settings. */
extern const struct ql_option_group ql_setting_flags;
bool ql_dir_flag_was_given(void);
/* The line of a rules file that --drop VALUE and its like stand for. From malloc. */
char *ql_rule_of_flag(const char *statement, const char *value);

#endif
