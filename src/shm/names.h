/* The names of the shared memory's tables, texts and words. */
#ifndef QL_SHM_NAMES_H
#define QL_SHM_NAMES_H

#include <stdatomic.h>

#include "rules/rule.h"

enum { QL_SHARED_LAYOUT = 7, QL_CACHE_LINE_BYTES = 64 };

#define TABLE(name, bytes) name,
#define TEXT(name, bytes)
enum ql_shared_table {
#include "shm/sections.def"
    QL_TABLE_COUNT
};
#undef TABLE
#undef TEXT
#define TABLE(name, bytes)
#define TEXT(name, bytes) name,
enum ql_shared_text {
#include "shm/sections.def"
    QL_TEXT_COUNT
};
#undef TABLE
#undef TEXT
/* QL_LIMIT_TABLE_BYTES and so on. */
#define TABLE(name, bytes) name##_BYTES = (bytes),
#define TEXT TABLE
enum {
#include "shm/sections.def"
};
#undef TABLE
#undef TEXT

/* Single numbers, 0 at first. A word that ends in _NOTED makes its note appear once per run. */
enum ql_shared_word {
    QL_WATCHED_UNTIL_MS,
    QL_RUN_IS_SHELL,
    QL_HOME_HASH,
    QL_NEXT_POLL_MS,
    QL_NEXT_SAVE_MS,
    QL_SAVED_COUNT,
    QL_MAILBOX_VERSION,
    QL_GOOD_RULES_HASH,
    QL_REPORTED_RULES_HASH,
    QL_GIT_STATE,
    QL_PYTHON_RECORDED,
    QL_FILE_FAILURE_NOTED,
    QL_STDIO_FAILURE_NOTED,
    QL_NO_HIDDEN_LOG_NOTED,
    QL_EXEMPT_DATA_NOTED,
    QL_EXPECTS_OTHER_MACHINES,
    QL_ADDED_STDOUT, /* this and the next: the identity of a stream given to quietlog_add_log */
    QL_ADDED_STDERR,
    QL_FIRST_UNNUMBERED_PID,
    QL_HAS_TALLIES,
    QL_COUNTS_OTHER_LOGS, /* nonzero once a limit counts in another log; grows when such a log is emptied */
    QL_IS_RECORDED,
    QL_RECORD_COUNT,
    QL_HAS_MESSAGE_COUNTS,
    QL_NEXT_RECORDS_SAVE_MS,
    QL_ANNOUNCEMENTS,
    QL_WAS_SAVED_AS_IDLE,
    QL_RUN_BEGAN_HERE,
    QL_FIRST_FAILURE_NOTED,
    QL_DIAGNOSED_GENERATION,
    QL_STDOUT_IS_PRIVATE, /* some users can read the run's stderr but not its stdout */
    QL_LOG_OFFSET,
    QL_NEXT_VANISHED_CHECK_MS,
    QL_SUMMARISED_COUNT,
    QL_WORD_COUNT,
};

#endif
