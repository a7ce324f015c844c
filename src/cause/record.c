#include "cause/record.h"

#include <signal.h>

#include "base/calendar.h"
#include "base/utf8.h"

bool ql_record_has_crashed(const struct ql_record *record)
{
    return ql_record_has_failed(record) && !record->stop_ns &&
           (ql_record_has(record, QL_HAS_VANISHED | QL_HAS_PRINTED_STACK) ||
            (record->signal && record->signal != SIGPIPE));
}

void ql_kept_put(struct ql_kept_line *slot, uint64_t time_ns, uint32_t number, unsigned traits, ql_span name,
                 ql_span text)
{
    uint64_t before_ns = atomic_load_explicit(&slot->time_ns, memory_order_relaxed);
    /* A writer that has held the slot for a second must have jumped out, so the slot is taken over. */
    if ((before_ns & 1 && time_ns < before_ns + QL_NS_PER_SECOND) ||
        !atomic_compare_exchange_strong(&slot->time_ns, &before_ns, time_ns | 1))
        return;
    name = name.length <= QL_KEPT_NAME_BYTES ? name : QL_SPAN("");
    text = ql_utf8_first(text, QL_KEPT_BYTES - name.length);
    slot->number = number;
    slot->length = (uint16_t)text.length;
    slot->name_length = (uint8_t)name.length;
    slot->traits = (uint8_t)traits;
    memcpy(mempcpy(slot->bytes, name.bytes, name.length), text.bytes, text.length);
    atomic_store_explicit(&slot->time_ns, (time_ns | 1) + 1, memory_order_release);
}

/* The race with writers is intended: the caller checks afterwards whether the slot changed, as in a seqlock. */
__attribute__((no_sanitize("thread"))) static void copy_words(void *to, const void *from, size_t bytes)
{
    typedef uint64_t __attribute__((may_alias)) word;
    for (size_t i = 0; i < bytes / sizeof(word); i++)
        ((word *)to)[i] = ((const volatile word *)from)[i];
}

void ql_record_copy(struct ql_record *copy, const struct ql_record *record)
{
    enum { ATTEMPTS = 3 };
    /* Read the end time first: the status and the signal are stored before it. */
    uint64_t ended_ns = record->ended_ns;
    copy_words(copy, record, offsetof(struct ql_record, lines));
    copy->ended_ns = ended_ns;
    for (size_t slot = 0; slot < QL_SLOT_COUNT; slot++) {
        const struct ql_kept_line *line = &record->lines[slot];
        bool is_whole = false;
        for (int attempt = 0; attempt < ATTEMPTS && !is_whole; attempt++) {
            uint64_t time_ns = line->time_ns;
            copy_words(&copy->lines[slot], line, sizeof *line);
            atomic_thread_fence(memory_order_acquire);
            is_whole = !(time_ns & 1) && time_ns == line->time_ns;
        }
        if (!is_whole)
            memset(&copy->lines[slot], 0, sizeof *line);
    }
}

static ql_span bytes_of(const struct ql_kept_line *line)
{
    return (ql_span){line->bytes, line->time_ns ? sizeof line->bytes : 0};
}

ql_span ql_kept_text(const struct ql_kept_line *line)
{
    return ql_span_first(ql_span_from(bytes_of(line), line->name_length), line->length);
}

ql_span ql_kept_name(const struct ql_kept_line *line)
{
    return ql_span_first(bytes_of(line), line->name_length);
}

static uint32_t age_of(const struct ql_record *record, const struct ql_kept_line *line)
{
    /* A copy's lines may be a little newer than its count. */
    return record->line_count + (1U << 24) - line->number;
}

size_t ql_record_lines(const struct ql_record *record, enum ql_slot end, const struct ql_kept_line **lines)
{
    size_t count = 0;
    for (const struct ql_kept_line *line = record->lines; line < record->lines + end; line++) {
        size_t index = count;
        while (index && age_of(record, lines[index - 1]) < age_of(record, line))
            index--;
        if (!ql_kept_text(line).length || (index && lines[index - 1]->number == line->number))
            continue;
        for (size_t later = count++; later > index; later--)
            lines[later] = lines[later - 1];
        lines[index] = line;
    }
    return count;
}

void ql_text_add_signal(struct ql_text *text, int signal)
{
    static const char names[][5] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",   [SIGTRAP] = "TRAP",
        [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",   [SIGKILL] = "KILL", [SIGUSR1] = "USR1",
        [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2", [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM",
        [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
    };
    if ((size_t)signal < QL_COUNT(names) && names[signal][0])
        ql_text_format(text, "SIG%s", names[signal]);
    else
        ql_text_format(text, "signal %d", signal);
}

void ql_text_add_end(struct ql_text *text, const struct ql_record *record)
{
    if (ql_record_has(record, QL_HAS_VANISHED)) {
        ql_text_add(text, QL_SPAN("was killed with no message"));
    } else if (record->signal) {
        ql_text_add(text, QL_SPAN("died of "));
        ql_text_add_signal(text, record->signal);
    } else {
        ql_text_format(text, "ended with status %d", record->status);
    }
}
