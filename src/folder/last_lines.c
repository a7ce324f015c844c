#include "folder/last_lines.h"

#include <signal.h>

#include "base/utf8.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/state.h"
#include "shm/last_words.h"

enum { LINES = 10, LINE_BYTES = 400, PATH_BYTES = 2000 };

/* The lines as they stand at one moment, the oldest first. */
struct report {
    char path[PATH_BYTES];
    struct {
        uint16_t length; /* 0 for a line that showed */
        char text[LINE_BYTES];
    } lines[LINES];
};

_Static_assert(sizeof(struct report) <= QL_LAST_WORDS_BYTES, "it can be left across exec");

/* It has no lock, as it is read while the process dies. At worst a line is half overwritten. */
struct ql_last_lines {
    atomic_uint count;
    atomic_bool ends_in_frame;
    _Atomic(struct ql_appender *) appender; /* and its rule: the last that moved a line */
    _Atomic uint64_t rule_identity;
    struct {
        atomic_size_t length;
        atomic_char text[LINE_BYTES];
    } lines[LINES];
    char path_before_exec[PATH_BYTES];
};

struct death {
    int pid;
    struct ql_cause cause;
};

/* The child of a fork keeps both: it has been left nothing, and is no relay. */
static atomic_bool has_sought_last_words;
static bool remembers_stdout;

static struct ql_last_lines *make_last_lines(void)
{
    struct ql_last_lines *last = NULL;
    struct ql_last_lines *fresh = ql_map(sizeof *fresh);
    if (!fresh || atomic_compare_exchange_strong(&ql_state.last_lines, &last, fresh))
        return fresh;
    ql_unmap(fresh, sizeof *fresh);
    return last;
}

static void store(struct ql_last_lines *last, unsigned slot, ql_span text)
{
    for (size_t i = 0; i < text.length; i++)
        atomic_store_explicit(&last->lines[slot].text[i], text.bytes[i], memory_order_relaxed);
    atomic_store_explicit(&last->lines[slot].length, text.length, memory_order_release);
}

static void take_last_words(void *unused)
{
    (void)unused;
    struct report report;
    struct ql_last_lines *last = ql_last_words_take(&report, sizeof report) ? make_last_lines() : NULL;
    for (unsigned i = 0; last && i < LINES; i++)
        store(last, last->count++ % LINES, (ql_span){report.lines[i].text, report.lines[i].length});
    if (last)
        memcpy(last->path_before_exec, report.path, sizeof report.path);
    has_sought_last_words = true;
}

/* With those from before an exec. NULL if no line was ever moved. */
static struct ql_last_lines *own_last_lines(void)
{
    if (!QL_PEEK(has_sought_last_words)) {
        if (ql_last_words_exist() && !ql_run.is_sandboxed)
            ql_exclusively(take_last_words, NULL);
        has_sought_last_words = true;
    }
    return QL_PEEK(ql_state.last_lines);
}

bool ql_has_last_lines(void)
{
    return own_last_lines();
}

void ql_remember_stdout_too(void)
{
    remembers_stdout = true;
}

static bool is_frame(const struct ql_line *line)
{
    if (line->preparation && line->preparation->is_frame)
        return true;
    return !line->ends_line && (ql_span_find_byte(line->bytes, '\r') != QL_NOT_FOUND ||
                                ql_span_find_byte(line->bytes, '\b') != QL_NOT_FOUND);
}

void ql_remember_line(struct ql_appender *appender, const struct ql_line *line, ql_span text,
                      const struct ql_live_rule *moved_by)
{
    if (appender->context->stream != QL_STDERR && !remembers_stdout)
        return;
    bool is_moved = moved_by && ql_rule_is_wildcard(moved_by->rule);
    struct ql_last_lines *last = own_last_lines();
    if (!last && is_moved)
        last = make_last_lines();
    if (!last || !ql_span_trim(text).length || (appender->context->passes_on && ql_span_starts(text, QL_NOTE_PREFIX)))
        return;
    /* A bar takes one place, as on a screen. */
    bool redraws = is_frame(line);
    bool replaces = atomic_exchange_explicit(&last->ends_in_frame, redraws, memory_order_relaxed) && redraws;
    store(last, (replaces ? last->count - 1 : last->count++) % LINES, ql_utf8_first(text, is_moved ? LINE_BYTES : 0));
    if (!is_moved)
        return;
    atomic_store_explicit(&last->rule_identity, moved_by->identity, memory_order_relaxed);
    atomic_store_explicit(&last->appender, appender, memory_order_release);
}

/* False if none of the lines was moved. */
static bool make_report(const struct ql_last_lines *last, struct report *report)
{
    bool has_lines = false;
    *report = (struct report){0};
    for (unsigned i = 0, oldest = last ? last->count : 0; last && i < LINES; i++) {
        unsigned slot = (oldest + i) % LINES;
        report->lines[i].length = (uint16_t)last->lines[slot].length;
        has_lines |= report->lines[i].length > 0;
        for (size_t offset = 0; offset < report->lines[i].length; offset++) {
            char byte = last->lines[slot].text[offset];
            report->lines[i].text[offset] = byte == '\t' ? (char)' ' : byte;
        }
    }
    if (!has_lines)
        return false;
    struct ql_text path = QL_TEXT(report->path);
    struct ql_appender *appender = last->appender;
    if (appender)
        ql_file_path(appender, ql_engine_find(appender->context->engine, last->rule_identity), &path);
    else
        ql_text_add(&path, ql_span_of(last->path_before_exec));
    return true;
}

static void leave_last_words(void *unused)
{
    (void)unused;
    struct report report;
    if (make_report(ql_state.last_lines, &report))
        ql_last_words_put((ql_span){(const char *)&report, sizeof report});
}

void ql_last_lines_before_exec(void)
{
    /* The next program cannot know that descriptor 2 was closed, and now is some file of the host's. */
    if (ql_state.last_lines && !ql_run.is_sandboxed && (ql_notes_have_a_place() || ql_run_has(QL_IS_RELAYED)))
        ql_exclusively(leave_last_words, NULL);
}

static void withdraw_last_words(void *unused)
{
    (void)unused;
    ql_last_words_take(&(char){0}, 0);
}

void ql_last_lines_after_failed_exec(void)
{
    if (ql_state.last_lines && !ql_run.is_sandboxed)
        ql_exclusively(withdraw_last_words, NULL);
}

static void describe(struct ql_text *text, struct ql_cause cause)
{
    static const char names[][5] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",   [SIGTRAP] = "TRAP",
        [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",   [SIGKILL] = "KILL", [SIGUSR1] = "USR1",
        [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2", [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM",
        [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
    };
    if (!cause.signal)
        ql_text_format(text, "ended with status %d", cause.status & 0xff);
    else if ((size_t)cause.signal < QL_COUNT(names) && names[cause.signal][0])
        ql_text_format(text, "died of SIG%s", names[cause.signal]);
    else
        ql_text_format(text, "died of signal %d", cause.signal);
}

static void note_report(const struct report *report, const struct death *death)
{
    char buffer[64];
    struct ql_text cause = QL_TEXT(buffer);
    describe(&cause, death->cause);
    ql_note(QL_REMARK, "rank %lu (%.*s, pid %d) %s; its last lines in %s:", ql_run.inherited.numbers.rank,
            QL_SPAN_ARGS(ql_run.program), death->pid, buffer, report->path);
    for (unsigned i = 0; i < LINES; i++)
        if (report->lines[i].length)
            ql_note(QL_REMARK, "  %.*s", (int)report->lines[i].length, report->lines[i].text);
}

static void note_last_lines(void *death)
{
    struct report report;
    if (!make_report(atomic_exchange(&ql_state.last_lines, NULL), &report))
        return;
    /* The relay stops reading a stream that its program has closed, so it must give the note itself. */
    bool is_relays_program =
        ql_run_has(QL_IS_RELAYED) && ql_run.inherited.numbers.first_pid == (uint64_t)ql_run.pid && !ql_traits.is_relay;
    if (is_relays_program && !ql_run.is_sandboxed && !ql_notes_have_a_place()) {
        ql_last_words_put((ql_span){(const char *)&report, sizeof report});
        return;
    }
    ql_notes_regain_stderr();
    note_report(&report, death);
}

static bool is_failure(struct ql_cause cause)
{
    return cause.signal || (cause.status & 0xff);
}

void ql_note_death(struct ql_cause cause)
{
    if (is_failure(cause) && own_last_lines())
        ql_exclusively(note_last_lines, &(struct death){ql_run.pid, cause});
    ql_notes_finish();
}

/* The program may have had the library, and left lines as it became one that has none, or lost its stderr. */
static void note_programs_lines(void *argument)
{
    const struct death *death = argument;
    struct report report;
    if (ql_last_words_take_from(death->pid, &report, sizeof report))
        note_report(&report, death);
    note_last_lines(argument);
}

void ql_note_death_of(int pid, struct ql_cause cause)
{
    if (is_failure(cause))
        ql_exclusively(note_programs_lines, &(struct death){pid, cause});
    ql_notes_finish();
}
