/* Reads and changes the rules that were added to a running job. */
#ifndef QL_CLI_ADD_CHANGE_H
#define QL_CLI_ADD_CHANGE_H

#include "cli/runs/choice.h"

enum ql_added_change {
    QL_LIST_ADDED,
    QL_ADD,          /* a line that is already there keeps its position */
    QL_REMOVE_ADDED, /* the given lines */
    QL_REPLACE_ALL,  /* by the given lines */
};

/* Both strings are from malloc. */
struct ql_change_result {
    char *rules;   /* all added rules after the change, as a rules file; NULL if the change failed */
    char *problem; /* or NULL */
};

struct ql_change_result ql_change_added(const struct ql_choice *choice, enum ql_added_change change, const char *rules);
/* The same for the lines of config/waits.h. Each function leaves the other's lines alone. */
struct ql_change_result ql_change_waits(const struct ql_choice *choice, enum ql_added_change change, const char *waits);

#endif
