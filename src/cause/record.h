/*
 * A record holds a process's last lines, its errors and how it ended, in 20 KiB. `why`, the end of a failed run's log
 * and the failure note are all made from records. Each line keeps at least its first 400 bytes.
 *
 * Run folders hold these structs byte for byte, so any change needs a new name for that file, and a migration.
 */
#ifndef QL_CAUSE_RECORD_H
#define QL_CAUSE_RECORD_H

#include <stdatomic.h>

#include "base/text.h"

enum { QL_KEPT_BYTES = 496, QL_KEPT_NAME_BYTES = 96 };

enum ql_kept_trait {
    QL_KEPT_MOVED = 1 << 0, /* by `*` or a split, to the file named in the slot */
    QL_KEPT_FRAME = 1 << 1,
    QL_KEPT_ERROR = 1 << 2,
    QL_KEPT_PRIVATE = 1 << 3, /* not in the run's own log, so the end of that log must not quote it */
};

struct ql_kept_line {
    _Atomic uint64_t time_ns; /* 0 while the slot is empty, and odd while it is written */
    uint32_t number;          /* among the process's lines; it wraps */
    uint16_t length;
    uint8_t name_length; /* 0 also where the name was too long */
    uint8_t traits;
    char bytes[QL_KEPT_BYTES]; /* the name, and then the text */
};

enum { QL_STDERR_LINES = 10, QL_STDOUT_LINES = 5, QL_ERROR_LINES = 20 };

/* The first three are rings. Each stream has its own ring, because a buffered stdout arrives late and all at once. */
enum ql_slot {
    QL_STDERR_SLOTS,
    QL_STDOUT_SLOTS = QL_STDERR_SLOTS + QL_STDERR_LINES,
    QL_ERROR_SLOTS = QL_STDOUT_SLOTS + QL_STDOUT_LINES,
    QL_FIRST_ERROR_SLOT = QL_ERROR_SLOTS + QL_ERROR_LINES,
    QL_HIDDEN_SLOT,       /* the last hidden line */
    QL_FRAME_SLOT,        /* this and the next may have terminal codes */
    QL_PARTIAL_LINE_SLOT, /* a partial line, valid only while no line has followed */
    QL_SLOT_COUNT,
};

enum ql_record_trait {
    QL_IS_FIRST_PROCESS = 1 << 0,
    QL_IS_SCRIPTS_COMMAND = 1 << 1, /* started by the shell that ran `quietlog env` */
    QL_LEADS_RANK = 1 << 2,         /* the first process with its rank */
    QL_IS_MAIN = QL_IS_FIRST_PROCESS | QL_IS_SCRIPTS_COMMAND | QL_LEADS_RANK,
    QL_HAS_RANK = 1 << 3,
    QL_IS_LAUNCHER = 1 << 4,
    QL_IS_SHELL = 1 << 5,
    QL_MAY_END_UNSEEN = 1 << 6, /* if the process vanishes, it may have ended well */
    QL_HAS_VANISHED = 1 << 7,   /* no end was recorded; `ended_ns` is when that was noticed */
    QL_HAS_PRINTED_STACK = 1 << 8,
    QL_HAS_MOVED_LINES = 1 << 9,
    QL_REPEATS_OTHERS = 1 << 10, /* as tee does */
    QL_SPEAKS_FOR_OTHERS = QL_IS_LAUNCHER | QL_REPEATS_OTHERS,
};

/* A shell's status for a command that a signal ended is this plus the signal's number. */
enum { QL_SHELLS_SIGNAL_STATUS = 128 };

/* Both are 0 for success. */
struct ql_exit {
    int status;
    int signal;
};

struct ql_record {
    atomic_int pid; /* 0 while the record is not in use */
    atomic_int rank;
    atomic_uint traits;
    atomic_uint line_count;
    uint64_t pid_namespace;
    uint64_t started_ticks;
    uint64_t started_ns;
    _Atomic uint64_t ended_ns;
    atomic_int status;
    atomic_int signal;        /* set early if the process is about to abort */
    _Atomic uint64_t stop_ns; /* when a signal asked the process to stop */
    atomic_int stop_signal;
    atomic_int sender_pid;
    atomic_uint ring_counts[3]; /* of stderr, stdout and errors */
    atomic_uint stack_length;   /* of the error that is being printed */
    _Atomic uint64_t alive_ns;  /* when another process last saw this process run */
    _Atomic uint64_t saved_version;
    atomic_uint noted_count; /* `line_count` at the last failure note */
    char program[32];
    char sender[16]; /* the name of `sender_pid` */
    char unused[100];
    struct ql_kept_line lines[QL_SLOT_COUNT];
};

_Static_assert(sizeof(struct ql_record) == 256 + QL_SLOT_COUNT * 512, "folders hold it");

enum { QL_WARNING_COUNTS = 128, QL_ERROR_COUNTS = 64, QL_MESSAGE_COUNTS = QL_WARNING_COUNTS + QL_ERROR_COUNTS };

/* The count for one template of a warning or an error, on one machine. The warnings come first in the table. */
struct ql_message_count {
    _Atomic uint64_t template_hash;
    _Atomic uint64_t count;
    _Atomic uint8_t length; /* 0 until the text is in place */
    char text[239];
};

enum ql_machine_trait {
    QL_BEGAN_RUN = 1 << 0, /* the run is over once it is over on this machine */
    QL_RAN_ENV = 1 << 1,   /* the first process is a shell without the library */
    QL_IS_OVER = 1 << 2,
    QL_IS_IDLE = 1 << 3, /* only that shell is left, and its end leaves no trace */
};

/* The header before one machine's records. */
struct ql_machine_head {
    uint64_t started_ns;
    uint64_t saved_ns;
    uint64_t overdue_ns; /* a machine that still prints has saved again by then */
    uint64_t traits;
    uint64_t log_offset; /* the size of `log` as the run started */
    char host[72];
    char log[3984]; /* the path of the run's stderr, if that is a file */
};

_Static_assert(sizeof(struct ql_machine_head) == 4096 && sizeof(struct ql_message_count) == 256, "folders hold them");

struct ql_machine {
    struct ql_machine_head head;
    const struct ql_message_count *messages; /* QL_MESSAGE_COUNTS of them */
    const struct ql_record *records;
    size_t record_count;
    ql_span log_tail; /* the end of the log, where a scheduler writes its reason */
    bool is_current;  /* read from shared memory, and not from the folder */
    struct ql_machine *next;
};

static inline bool ql_record_has(const struct ql_record *record, unsigned traits)
{
    return atomic_load_explicit(&record->traits, memory_order_relaxed) & traits;
}

/* Whether it is known how the process ended. */
static inline bool ql_record_has_end(const struct ql_record *record)
{
    return record->ended_ns && !(ql_record_has(record, QL_HAS_VANISHED) && ql_record_has(record, QL_MAY_END_UNSEEN));
}

static inline bool ql_record_has_failed(const struct ql_record *record)
{
    return ql_record_has_end(record) && (record->status || record->signal || ql_record_has(record, QL_HAS_VANISHED));
}

/* A script may ignore a command's status, as with grep, but a crash is seldom intended. */
bool ql_record_has_crashed(const struct ql_record *record);

/* Takes no lock. A line is skipped while another thread fills the slot. */
void ql_kept_put(struct ql_kept_line *slot, uint64_t time_ns, uint32_t number, unsigned traits, ql_span name,
                 ql_span text);
/* Copies a record that may be changing. A line that is being written comes out empty. */
void ql_record_copy(struct ql_record *copy, const struct ql_record *record);

/* These take a copy, or a record from a file, which may hold anything. */
ql_span ql_kept_text(const struct ql_kept_line *line);
ql_span ql_kept_name(const struct ql_kept_line *line);
/* Lists the lines in the slots before `end` in the order of printing, each once. Returns their count. */
size_t ql_record_lines(const struct ql_record *record, enum ql_slot end, const struct ql_kept_line **lines);

/* "SIGTERM", or "signal 40". */
void ql_text_add_signal(struct ql_text *text, int signal);
/* "ended with status 1", "died of SIGSEGV" or "was killed with no message". */
void ql_text_add_end(struct ql_text *text, const struct ql_record *record);

#endif
