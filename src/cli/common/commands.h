/* The subcommands. Each gets its own name as arguments[0], and returns the exit status. */
#ifndef QL_CLI_COMMON_COMMANDS_H
#define QL_CLI_COMMON_COMMANDS_H

int ql_run_command(int count, char **arguments);
int ql_env_command(int count, char **arguments);
int ql_filter_command(int count, char **arguments);
int ql_check_command(int count, char **arguments);
int ql_suggest_command(int count, char **arguments);
int ql_why_command(int count, char **arguments);
int ql_runs_command(int count, char **arguments);
int ql_diff_command(int count, char **arguments);
int ql_wait_command(int count, char **arguments);
int ql_ps_command(int count, char **arguments);
int ql_top_command(int count, char **arguments);
int ql_add_command(int count, char **arguments);
int ql_show_command(int count, char **arguments);
int ql_packs_command(int count, char **arguments);
int ql_init_command(int count, char **arguments);

#endif
