/* Reads and parses the rules that the settings ask for, from disk or from a snapshot. */
#ifndef QL_CONFIG_LOAD_H
#define QL_CONFIG_LOAD_H

#include <sys/stat.h>

#include "rules/parser.h"

struct ql_rules_request {
    ql_span added;            /* the rules added to a running job */
    const char *inline_rules; /* or NULL */
    const char *files;        /* colon-separated, or NULL */
    const char *found_file;   /* used if `files` is NULL; without either, the pack `default` applies */
    const char *show;         /* or NULL */
    const char *directory;    /* the base for includes in the inline rules */
    const struct ql_pack *packs;
    bool adds_auto;
    ql_span snapshot; /* if not empty, files are read from it */
};

struct ql_rules_file {
    struct ql_rules_file *next;
    const char *path;
    ql_span text;
    uint64_t version; /* from ql_file_version_of; 0 if the file is missing */
};

/* The struct lives in its own arena. */
struct ql_loaded_rules {
    struct ql_arena arena;
    struct ql_ruleset set;
    struct ql_rules_file *files; /* all requested files, including unreadable ones */
    ql_span added;
    uint64_t hash; /* of the files' texts, and the inline and added rules */
};

/* Parses, but compiles no pattern: see ql_check_patterns. Needs a large stack. NULL when memory runs out. */
struct ql_loaded_rules *ql_rules_load(const struct ql_rules_request *request);
void ql_rules_release(struct ql_loaded_rules *rules);

/* A hash that changes when the file does. Never 0. */
uint64_t ql_file_version_of(const struct stat *status);
/* True for a file modified within 200 ms. An editor may still be saving, and half a file could lack keep rules. */
bool ql_is_still_changing(const struct stat *status);

enum ql_change { QL_UNCHANGED, QL_CHANGED, QL_STILL_CHANGING };
enum ql_change ql_rules_change(const struct ql_loaded_rules *rules);

/* Packs the files' texts, for ql_rules_request. Empty if memory runs out. */
ql_span ql_rules_snapshot(const struct ql_loaded_rules *rules, struct ql_arena *arena);

/* Whether `name` names a pack, a file or a rule. */
bool ql_rules_know_name(const struct ql_loaded_rules *rules, const struct ql_pack *packs, ql_span name);
/* The first entry of QUIETLOG_SHOW that names no pack, file or rule; empty if all do. */
ql_span ql_rules_unknown_in_show(const struct ql_loaded_rules *rules, const struct ql_rules_request *request);

#endif
