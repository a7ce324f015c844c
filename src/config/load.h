/* Reads the rules that some settings ask for, from disk or from a snapshot of it. */
#ifndef QL_CONFIG_LOAD_H
#define QL_CONFIG_LOAD_H

#include <sys/stat.h>

#include "rules/parser.h"

struct ql_rules_request {
    ql_span added;            /* to a running job */
    const char *inline_rules; /* or NULL */
    const char *files;        /* with colons between them, or NULL */
    const char *found_file;   /* used where `files` is NULL; if it is NULL or empty too, the pack `default` is */
    const char *show;         /* or NULL */
    const char *directory;    /* where the inline rules' includes start */
    const struct ql_pack *packs;
    bool adds_auto;
    ql_span snapshot; /* if not empty, files are read from it */
};

struct ql_rules_file {
    struct ql_rules_file *next;
    const char *path;
    ql_span text;
    uint64_t version; /* changes when the file does; 0 if it is missing */
};

/* Lives in its own arena, set.arena. */
struct ql_loaded_rules {
    struct ql_arena arena;
    struct ql_ruleset set;
    struct ql_rules_file *files; /* all that were asked for, also those that could not be read */
    ql_span added;
    uint64_t hash; /* of the files' texts, and the inline and added rules */
};

/* Parses, but compiles no pattern: see ql_check_patterns. Needs a large stack. NULL when memory runs out. */
struct ql_loaded_rules *ql_rules_load(const struct ql_rules_request *request);
void ql_rules_release(struct ql_loaded_rules *rules);

/* Changes when the file does. Never 0. */
uint64_t ql_stamp_of(const struct stat *status);
/* An editor may be halfway through saving it, and half a file could lack its keep rules. */
bool ql_is_still_changing(const struct stat *status);

enum ql_change { QL_UNCHANGED, QL_CHANGED, QL_STILL_CHANGING };
enum ql_change ql_rules_change(const struct ql_loaded_rules *rules);

/* The texts of its files, for ql_rules_request. Empty when memory runs out. */
ql_span ql_rules_snapshot(const struct ql_loaded_rules *rules, struct ql_arena *arena);

/* Whether it names a pack, a file or a rule. */
bool ql_rules_know_name(const struct ql_loaded_rules *rules, const struct ql_pack *packs, ql_span name);
/* The first entry of QUIETLOG_SHOW that names no pack, file or rule; empty if all do. */
ql_span ql_rules_unknown_in_show(const struct ql_loaded_rules *rules, const struct ql_rules_request *request);

#endif
