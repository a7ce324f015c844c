#include "cli/why/saved.h"

#include "base/utf8.h"
#include "cli/common/console.h"
#include "cli/common/reader.h"
#include "cli/why/notes.h"
#include "line/join.h"
#include "reading/time.h"

enum { MAX_RANKS = 1 << 16, WORKERS = 1024, TALLIES = 512, TALLY_PROBES = 8, KEPT_BYTES = 240 };
enum { SAMPLED_BYTES = 64 * 1024, BYTES_PER_CONTROL_IN_TEXT = 20, STORAGE_TIMESTAMP_DIGITS = 7 };

struct rank {
    struct ql_rank_state state;
    uint64_t last_ms;
    bool has_error; /* printed an error under a label that is certainly a launcher's */
    char last_line_bytes[KEPT_BYTES];
    char follow_on_bytes[KEPT_BYTES];
};

struct tally {
    struct ql_tallied tallied;
    uint64_t template_hash;
    char text_bytes[KEPT_BYTES];
};

struct log {
    struct ql_arena *arena;
    struct ql_analysis *analysis;
    const struct ql_scanner *scanner;
    struct ql_log_clock clock;
    uint64_t line_count;
    uint64_t ranked_count;
    uint64_t text_count; /* non-empty lines and frames */
    struct ql_own_notes notes;
    int summarised_rank;
    struct worker {
        uint64_t pid;
        int rank;
    } workers[WORKERS];
    struct ql_joiner joiner;
    char visible[QL_HELD_BYTES];
    struct tally tallies[TALLIES];
    struct rank *ranks[MAX_RANKS];
};

/* Counts the line under its template. If all probed slots are taken, the rarest template is evicted. */
static void tally_line(struct log *log, struct ql_reading *reading)
{
    uint64_t template_hash = ql_template_hash(reading) + (reading->severity.level >= QL_ERROR);
    struct tally *rarest = NULL;
    for (size_t probe = 0; probe < TALLY_PROBES; probe++) {
        struct tally *tally = &log->tallies[(template_hash + probe) % TALLIES];
        if (tally->tallied.count && tally->template_hash == template_hash) {
            tally->tallied.count++;
            return;
        }
        rarest = rarest && rarest->tallied.count <= tally->tallied.count ? rarest : tally;
    }
    rarest->template_hash = template_hash;
    rarest->tallied =
        (struct ql_tallied){ql_utf8_copy(rarest->text_bytes, KEPT_BYTES, reading->line), reading->severity.level, 1};
}

static void update_rank(struct log *log, struct ql_classified_line *classified)
{
    struct ql_reading *reading = &classified->reading;
    struct rank **slot = &log->ranks[reading->labels.rank];
    struct rank *rank = *slot = *slot ? *slot : ql_check_alloc(QL_NEW(log->arena, struct rank, 1));
    log->ranked_count++;
    rank->has_error |= reading->labels.is_certain && reading->severity.level >= QL_ERROR;
    if (ql_prefix(reading)->timestamp_count)
        ql_log_clock_advance(&log->clock,
                             ql_time_of(ql_span_from(reading->text, ql_prefix(reading)->timestamps[0].start)));
    rank->last_ms = log->clock.ms;
    rank->state.last_line =
        ql_utf8_copy(rank->last_line_bytes, KEPT_BYTES, reading->text.length ? reading->text : classified->result);
    bool follows = classified->role == QL_ROLE_FOLLOW_ON || classified->role == QL_ROLE_WITNESS;
    if (classified->role == QL_ROLE_PROGRESS)
        rank->state.follow_on.length = 0;
    else if (follows && !rank->state.follow_on.length)
        rank->state.follow_on = ql_utf8_copy(rank->follow_on_bytes, KEPT_BYTES, ql_message_in(reading->line));
}

static uint64_t pid_in(ql_span text)
{
    uint64_t pid;
    text = ql_span_from(text, ql_span_find(text, QL_SPAN("(pid: ")));
    return ql_span_take(&text, "(pid: ") && ql_span_take_number(&text, &pid) ? pid : 0;
}

/* torchrun names a dead worker by local rank and pid. Its summary gives the global rank, with the pid a line below. */
static void find_global_rank(struct log *log, ql_span text)
{
    uint64_t number;
    ql_span_take_any(&text, " ");
    if (ql_span_take(&text, "rank      : ") && ql_span_take_number(&text, &number) && number < MAX_RANKS)
        log->summarised_rank = (int)number;
    else if (ql_span_starts(text, "exitcode  : ") && (number = pid_in(text)))
        log->workers[number % WORKERS] = (struct worker){number, log->summarised_rank};
}

/* Docker, Kubernetes and CI services prefix each stored line with a timestamp that has seven or more decimals. */
static ql_span strip_storage_timestamp(ql_span line)
{
    size_t seconds_end = strlen("2026-03-02T12:00:07");
    if (ql_span_at(line, seconds_end) != '.' || line.bytes[strlen("2026-03-02")] != 'T')
        return line;
    ql_span rest = ql_span_from(line, seconds_end + 1);
    return ql_span_take_any(&rest, "0123456789") >= STORAGE_TIMESTAMP_DIGITS && ql_span_take(&rest, "Z ") ? rest : line;
}

static void read_line(struct log *log, ql_span text)
{
    if (!log->text_count)
        ql_span_take(&text, "\xEF\xBB\xBF");
    text = strip_storage_timestamp(text);
    if (ql_consume_own_note(&log->notes, &text, log->line_count + 1)) {
        log->text_count++;
        return;
    }
    struct ql_classified_line *classified = ql_analysis_read(log->analysis, text, log->line_count + 1);
    /* The job went on, or another run began in this file, so the cause in an earlier note is stale. */
    if (classified->role == QL_ROLE_PROGRESS || classified->role == QL_ROLE_NEW_RUN ||
        classified->role == QL_ROLE_CRASH)
        log->notes.cause.evidence = QL_NO_EVIDENCE;
    struct ql_reading *reading = &classified->reading;
    if (!classified->result.length && !ql_span_trim(reading->text).length)
        return;
    log->text_count++;
    if (reading->labels.rank != QL_NO_RANK && reading->labels.rank < MAX_RANKS)
        update_rank(log, classified);
    struct ql_severity severity = reading->severity;
    if (severity.place)
        find_global_rank(log, reading->text);
    if (severity.level >= QL_WARNING && (!severity.place || severity.role == QL_STATES_FAILURE))
        tally_line(log, reading);
}

static void read_text(struct log *log, ql_span bytes)
{
    struct ql_input input = {bytes, .continues = true, .holds_return = true};
    for (struct ql_line line; ql_join(&log->joiner, log->scanner, &input, &line);) {
        if (line.part != QL_WHOLE_LINE && line.part != QL_LONG_START)
            continue;
        ql_read_visible_text(&line, log->visible);
        read_line(log, line.subject.text);
        log->line_count += line.ends_line;
    }
}

/* Skips NULs: NFS leaves holes of NULs where two machines append to one file. */
static void read_chunk(struct log *log, ql_span chunk)
{
    while (chunk.length)
        read_text(log, ql_span_split(&chunk, '\0'));
}

/* Binary formats are full of control codes that terminal output never has. */
static bool is_binary(ql_span start)
{
    size_t controls = 0;
    size_t others = 0;
    for (size_t i = 0; i < ql_min(start.length, SAMPLED_BYTES); i++) {
        unsigned char byte = (unsigned char)start.bytes[i];
        controls += byte && byte < ' ' && !strchr("\a\b\t\n\v\f\r\x1b", byte);
        others += byte != 0;
    }
    return controls > 1 && controls * BYTES_PER_CONTROL_IN_TEXT > others;
}

/* Prints an error and returns false if the file is binary or empty. */
static bool read_file(struct log *log, struct ql_reader *reader)
{
    ql_span chunk = ql_reader_chunk(reader);
    if (is_binary(chunk)) {
        ql_error("%s is binary; expected a text log, plain or gzip", reader->name);
        return false;
    }
    for (; chunk.length; chunk = ql_reader_chunk(reader))
        read_chunk(log, chunk);
    if (ql_is_in_mid_line(&log->joiner))
        read_text(log, QL_SPAN("\n"));
    if (!log->text_count && !reader->has_failed)
        ql_error("%s is empty", reader->name);
    return log->text_count;
}

/* If most lines have no label, a rank's last line is unknown, and "3: " may be the program's own numbering. */
static void list_ranks(const struct log *log, struct ql_diagnosis *diagnosis)
{
    bool is_labelled = 2 * log->ranked_count > log->text_count;
    diagnosis->ranks = ql_check_alloc(QL_NEW(log->arena, struct ql_rank_state, ql_min(log->ranked_count, MAX_RANKS)));
    for (int number = 0; number < MAX_RANKS; number++) {
        const struct rank *rank = log->ranks[number];
        if (!rank || !(rank->has_error || is_labelled))
            continue;
        struct ql_rank_state *state = &diagnosis->ranks[diagnosis->rank_count++];
        *state = rank->state;
        state->rank = number;
        state->silent_seconds = is_labelled && rank->last_ms ? (log->clock.ms - rank->last_ms) / 1000 : QL_UNKNOWN_TIME;
        if (number == diagnosis->cause.rank)
            state->follow_on.length = 0;
    }
}

static void list_tallies(const struct log *log, struct ql_diagnosis *diagnosis)
{
    diagnosis->tallied = ql_check_alloc(QL_NEW(log->arena, struct ql_tallied, TALLIES));
    for (size_t i = 0; i < TALLIES; i++)
        if (log->tallies[i].tallied.count)
            diagnosis->tallied[diagnosis->tallied_count++] = log->tallies[i].tallied;
}

static void build_diagnosis(const struct log *log, struct ql_diagnosis *diagnosis)
{
    struct ql_findings findings = ql_analysis_findings(log->analysis, false);
    findings.cause = ql_cause_by_own_notes(&log->notes, findings.cause);
    bool has_only_follow_ons = !findings.cause.evidence && findings.first[QL_FOLLOW_ON].is_crash_report;
    *diagnosis = (struct ql_diagnosis){
        .ending = findings.cause.evidence || has_only_follow_ons ? QL_FAILED : QL_ENDING_UNKNOWN,
        .seconds = QL_UNKNOWN_TIME,
        .cause = findings.cause,
        .got_to = findings.got_to,
    };
    uint64_t pid = findings.cause.evidence == QL_POINTER ? pid_in(findings.cause.text) : 0;
    if (pid && log->workers[pid % WORKERS].pid == pid)
        diagnosis->cause.rank = log->workers[pid % WORKERS].rank;
    if (has_only_follow_ons)
        diagnosis->caveat = QL_SPAN("These errors follow from another process's failure, which is not in this log.");
    list_ranks(log, diagnosis);
    list_tallies(log, diagnosis);
}

bool ql_diagnose_saved_log(const char *path, struct ql_cause_patterns *patterns, struct ql_arena *arena,
                           struct ql_diagnosis *diagnosis)
{
    struct log *log = ql_check_alloc(QL_NEW(arena, struct log, 1));
    log->arena = arena;
    log->analysis = ql_check_alloc(ql_analysis_new(patterns, arena));
    log->scanner = ql_scanners()[0];
    char *const paths[] = {(char *)path, NULL};
    struct ql_reader reader = ql_reader_of(paths);
    bool is_read = false;
    while (ql_reader_next_file(&reader))
        is_read = read_file(log, &reader);
    if (is_read)
        build_diagnosis(log, diagnosis);
    if (is_read && reader.has_failed)
        diagnosis->caveat = QL_SPAN("The end of the log could not be read.");
    return is_read;
}
