/* Parses files and packs into one ruleset, with `use` and `include` expanded in place. */
#ifndef QL_RULES_PARSER_H
#define QL_RULES_PARSER_H

#include "rules/packs.h"
#include "rules/rule.h"

enum { QL_MAX_PACKS = 64 };

struct ql_file_text {
    ql_span text;        /* must live as long as the ruleset */
    uint64_t identity;   /* the same for every path to one file */
    const char *problem; /* NULL if the file was read */
};

struct ql_parser {
    /* Set by the caller. */
    struct ql_ruleset *set;
    const struct ql_pack *packs;
    struct ql_file_text (*read_file)(void *context, const char *path);
    void *context;
    ql_span switched_off; /* the value of QUIETLOG_SHOW */

    /* Private; must start zeroed. */
    struct ql_rule *last_rule;
    struct ql_example *last_example;
    uint64_t open_files[QL_MAX_INCLUDE_DEPTH + 1];
    unsigned open_file_count;
    unsigned files_read;
    unsigned off_count;
    size_t bytes_read;
    uint64_t packs_used; /* a bit for each index into `packs` */
    bool aborted;
    bool is_second_pass;
};

/* These three functions add a source's rules, examples and problems to the ruleset. */
void ql_parse_file(struct ql_parser *parser, const char *path);
void ql_parse_pack(struct ql_parser *parser, const char *name);
/* `directory` is empty or ends in a slash; relative includes start there. The text must outlive the ruleset. */
void ql_parse_text(struct ql_parser *parser, const char *label, ql_span directory, ql_span text);

/*
 * An `off` also applies to the rules before it, so a ruleset with an `off` is parsed twice. Call this after the last
 * source. A result of true means that the ruleset was emptied, and that the same sources must be parsed again.
 */
bool ql_parser_begin_second_pass(struct ql_parser *parser);

#endif
