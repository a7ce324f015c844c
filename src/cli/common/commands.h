/* The subcommands. Each gets a NULL-terminated list that starts with its own name, and returns the exit status. */
#ifndef QL_CLI_COMMON_COMMANDS_H
#define QL_CLI_COMMON_COMMANDS_H

int ql_run_command(char **arguments);
int ql_env_command(char **arguments);
int ql_filter_command(char **arguments);
int ql_check_command(char **arguments);
int ql_suggest_command(char **arguments);
int ql_why_command(char **arguments);
int ql_runs_command(char **arguments);
int ql_diff_command(char **arguments);
int ql_wait_command(char **arguments);
int ql_ps_command(char **arguments);
int ql_top_command(char **arguments);
int ql_add_command(char **arguments);
int ql_show_command(char **arguments);
int ql_packs_command(char **arguments);
int ql_init_command(char **arguments);

#endif
