/* Rules parsed from files that lie in memory. Needs no cmocka. */
#ifndef TESTS_UNIT_SUPPORT_PARSED_H
#define TESTS_UNIT_SUPPORT_PARSED_H

#include "rules/parser.h"
#include "unit/support/heap.h"

/* Arrays of these end with a NULL path. */
struct memory_file {
    const char *path;
    ql_span text;
};

struct rules_source {
    ql_span text;                     /* of the file "test.rules" */
    const struct memory_file *others; /* that it may include */
    const struct ql_pack *packs;      /* by default the built-in ones */
    const char *switched_off;
};

struct parsed {
    struct ql_arena arena;
    struct ql_ruleset set;
    struct rules_source source;
    char *own_text;
};

/* Also checks the patterns, but for those of packs. */
struct parsed *parse_source(struct rules_source source);
struct parsed *parse_string(const char *text);
/* "" if there is none. */
const char *first_problem(const struct parsed *parsed);
void parsed_release(struct parsed *parsed);

#endif
