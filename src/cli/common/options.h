/* Parses a command's options and prints its help, from one table. */
#ifndef QL_CLI_COMMON_OPTIONS_H
#define QL_CLI_COMMON_OPTIONS_H

#include "base/span.h"

/* An array of options ends with a NULL name. */
struct ql_option {
    const char *name;       /* without the dashes */
    const char *value_name; /* NULL if the option takes no value */
    const char *help;
    char letter; /* the short form, or 0 */
};

/* Options that several commands share, with their handler. */
struct ql_option_group {
    const char *title;
    const struct ql_option *options;
    void (*apply)(size_t index, const char *value);
};

struct ql_syntax {
    const char *command;
    const char *usage;       /* what follows the command's name */
    const char *description; /* ends in a newline, as does `examples` */
    const char *examples;
    const struct ql_option *options;         /* or NULL */
    const struct ql_option_group *groups[2]; /* or NULL */
    const struct ql_option *help_overrides;  /* or NULL: the groups' options that mean something else here */
    bool ends_at_first_operand;              /* the rest is another program's command line */
};

struct ql_options {
    const struct ql_syntax *syntax;
    const char *value; /* of the option just returned */
    char **operands;   /* NULL-terminated, once all options are read */
    int operand_count;
    char **next;
};

enum { QL_NO_MORE_OPTIONS = -1 };

/* Parsing moves the operands to the front of `arguments`. */
struct ql_options ql_options_of(const struct ql_syntax *syntax, char **arguments);
/* The next option's index in syntax->options. Exits after --help, --version or a usage error. */
int ql_options_next(struct ql_options *options);

#endif
