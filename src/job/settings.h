/* Parses the QUIETLOG_ environment variables. */
#ifndef QL_JOB_SETTINGS_H
#define QL_JOB_SETTINGS_H

#include "judge/engine.h"

/* Carries the inherited state (see inherited.h), and is not a setting. */
#define QL_STATE_VARIABLE "QUIETLOG_STATE"

enum ql_files { QL_FILES_IN_FOLDER, QL_NO_FILES_LINES_STAY, QL_NO_FILES_LINES_COUNTED };
enum ql_format { QL_PLAIN, QL_STAMPED, QL_JSONL };
enum ql_streams_setting { QL_ONLY_LOGS, QL_ALSO_STDERR, QL_ALSO_STDOUT_AND_STDERR };
enum ql_notes { QL_DEFAULT_NOTES, QL_ONLY_ERRORS, QL_ALWAYS_SUMMARY };

/* The strings point into the environment, and are NULL where a variable is unset or empty. */
struct ql_settings {
    const char *rules;
    const char *inline_rules;
    const char *show;
    const char *directory; /* also NULL if QUIETLOG_DIR asks for no files */
    const char *name;
    const char *run;
    const char *tee;
    enum ql_files files;
    enum ql_split split;
    enum ql_format format;
    enum ql_streams_setting streams;
    enum ql_notes notes;
    bool is_auto;
    uint64_t max_size; /* of each log, or 0 */
    bool hidden;       /* hidden lines go to hidden.log, unless `files` forbids that */
    bool blame;
    bool off;
    uint64_t hash;     /* of all the variables; a change starts a new run */
    char problem[200]; /* the error message for an invalid variable, or empty */
};

void ql_settings_read(struct ql_settings *settings, const char *const *environment);
/* Hashes the variables that locate the user's own rules file. */
uint64_t ql_home_hash(const char *const *environment);
/* Whether QUIETLOG_TEE names this rank. */
bool ql_settings_tee_rank(const struct ql_settings *settings, uint64_t rank);

#endif
