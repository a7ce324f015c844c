#include "reading/label.h"

#include "base/hash.h"
#include "reading/time.h"
#include "reading/token.h"

enum { MAX_LABEL_BYTES = 128, MAX_RANK_DIGITS = 6, MAX_PADDING = 4, CTIME_COLON = 13 };

/* A form is plain text with these placeholders. NAME and OTHER end at the form's next character, a blank or "]". */
#define NAME "\2"  /* a word that is part of the label's hash */
#define OTHER "\3" /* a word that is not hashed, such as a stream's name */
#define ROLE "\4"  /* letters, "_" and "-" */
#define BLANK "\5" /* an optional blank */
#define TIME "\6"  /* an optional time in ctime's format, bare or in brackets */
#define RANK "\1"  /* a number; equal to QL_RANK_IN_FORM */

enum {
    CERTAIN = 1,    /* no program numbers its own lines in this form */
    OUTERMOST = 2,  /* the launcher never runs under another, so behind a label this form is the line's own text */
    NEEDS_TEXT = 4, /* text must follow, as torchrun's summary of failures has bare "[0]:" lines */
    NO_RANK = 8,    /* the number is not a rank */
};

static struct form {
    const char *text;
    unsigned traits;
} forms[] = {
    {NULL, OUTERMOST}, /* set by ql_labels_add_form */
    /* PyTorch, which adds a blank in tracebacks but not in log lines; then Lightning and torchrun. */
    {"[rank" RANK "]:" BLANK, CERTAIN},
    {"[rank: " RANK "] ", CERTAIN},
    {"[default" RANK "]:", CERTAIN},
    {"[" RANK "]:", NEEDS_TEXT},
    {"[" ROLE RANK "]:", 0},
    /* Horovod, and Open MPI 4 and 5. If BLANK takes the line's own blank, a traceback's frames stay indented. */
    {TIME "[" RANK "]<std" OTHER ">:" BLANK, CERTAIN},
    {TIME "[" NAME "," RANK "]<std" OTHER ">:" BLANK, CERTAIN},
    {TIME "[" NAME "," RANK "][" OTHER "]<std" OTHER ">:" BLANK, CERTAIN},
    /* Hydra's -prepend-rank, ros2 launch, and srun --label, which pads its numbers to one width. */
    {"[" RANK "] ", OUTERMOST},
    {"[" NAME "-" RANK "] ", OUTERMOST | NO_RANK},
    {BLANK BLANK BLANK BLANK RANK ": ", OUTERMOST},
};

/* One label being parsed. After a failed parse, `rest` is undefined. */
struct label {
    ql_span rest;
    uint64_t writer;
    int rank;
    bool is_certain;
};

void ql_labels_add_form(const char *form)
{
    forms[0].text = form;
}

static bool take_rank(ql_span *rest, int *rank)
{
    size_t digits = 0;
    for (*rank = 0; digits < MAX_RANK_DIGITS && ql_is_digit(ql_span_at(*rest, digits)); digits++)
        *rank = *rank * 10 + rest->bytes[digits] - '0';
    *rest = ql_span_from(*rest, digits);
    return digits;
}

static inline size_t ctime_length(ql_span text)
{
    size_t brackets = ql_span_at(text, 0) == '[';
    size_t length = ql_span_at(text, brackets + CTIME_COLON) == ':' && ql_is_letter(text.bytes[brackets])
                        ? ql_time_of(ql_span_from(text, brackets)).length
                        : 0;
    return length ? length + 2 * brackets : 0;
}

/* Matches one character or placeholder of a form. */
static bool take_part(const char *part, struct label *label)
{
    ql_span *rest = &label->rest;
    /* TIME is the highest placeholder, so any higher byte is plain text. */
    if ((unsigned char)*part > *TIME) {
        bool is_there = ql_span_at(*rest, 0) == *part;
        *rest = ql_span_from(*rest, is_there);
        return is_there;
    }
    size_t length = *part == *TIME ? ctime_length(*rest) : ql_span_at(*rest, 0) == ' ';
    if (*part == *RANK)
        return take_rank(rest, &label->rank);
    if (*part == *NAME || *part == *OTHER || *part == *ROLE) {
        length = 0;
        for (char c; (c = ql_span_at(*rest, length)) &&
                     (*part == *ROLE ? ql_is_letter(c) || c == '_' || c == '-' : c != part[1] && c != ' ' && c != ']');)
            length++;
        label->writer = *part == *OTHER ? label->writer : ql_hash_span(label->writer, ql_span_first(*rest, length));
    }
    *rest = ql_span_from(*rest, length);
    return length || *part == *BLANK || *part == *TIME;
}

/* Finds the rank in vLLM's "VllmWorker rank=1" and "Worker_TP1". "Worker_DP1_TP0" has no single rank. */
static int rank_in_name(ql_span name)
{
    size_t length = 0;
    while (length < name.length && !ql_is_digit(name.bytes[length]))
        length++;
    ql_span before = ql_span_first(name, length);
    ql_span rest = ql_span_from(name, length);
    bool is_rank = ql_span_ends(before, "rank=") || ql_span_ends(before, "TP") || ql_span_ends(before, "PP") ||
                   ql_span_ends(before, "DP");
    int rank;
    return is_rank && take_rank(&rest, &rank) && ql_span_is(rest, " ") ? rank : QL_NO_LABEL_RANK;
}

/* Ray names a worker after its class or its repr, which may contain balanced parentheses: "Map(f)". */
static bool is_worker_name(ql_span name)
{
    size_t depth = 0;
    for (size_t i = 0; i < name.length; i++) {
        if (name.bytes[i] == ')' && !depth--)
            return false;
        depth += name.bytes[i] == '(';
    }
    return !depth && (!name.length || ql_span_ends(name, " "));
}

/* Parses Ray's and vLLM's "(name pid=1) ". Ray adds ", ip=..." for another machine, and its own servers have no pid. */
static bool read_worker(struct label *label)
{
    ql_span *rest = &label->rest;
    if (!ql_span_take(rest, "("))
        return false;
    ql_span start = *rest;
    size_t key = ql_span_find(start, QL_SPAN("pid="));
    uint64_t pid;
    ql_span_take(rest, "pid=");
    if ((ql_span_take(rest, "raylet") || ql_span_take(rest, "gcs_server")) &&
        (ql_span_at(*rest, 0) == ')' || ql_span_at(*rest, 0) == ',')) {
        label->rank = QL_NO_LABEL_RANK;
    } else {
        if (key == QL_NOT_FOUND || !is_worker_name(ql_span_first(start, key)))
            return false;
        *rest = ql_span_from(start, key + strlen("pid="));
        if (!ql_span_take_number(rest, &pid))
            return false;
        label->rank = rank_in_name(ql_span_first(start, key));
    }
    if (ql_span_take(rest, ", ip="))
        *rest = ql_span_from(*rest, ql_span_find_byte(*rest, ')'));
    label->writer = ql_hash_span(0, ql_span_first(start, start.length - rest->length));
    label->is_certain = true;
    return ql_span_take(rest, ") ");
}

static bool read_label(ql_span head, bool is_outermost, struct label *label)
{
    /* Only the custom form can start with "(", as a worker's label does. */
    size_t count = ql_span_at(head, 0) == '(' ? 1 : QL_COUNT(forms);
    for (const struct form *form = forms; form < forms + count; form++) {
        const char *part = form->text;
        if (!part || (form->traits & OUTERMOST && !is_outermost))
            continue;
        *label = (struct label){head, (uint64_t)(form - forms) << 32, QL_NO_LABEL_RANK, form->traits & CERTAIN};
        while (*part && take_part(part, label))
            part++;
        if (*part || label->rest.length == head.length || (form->traits & NEEDS_TEXT && !label->rest.length))
            continue;
        label->writer = ql_hash_number(label->writer, (uint64_t)label->rank);
        label->rank = form->traits & NO_RANK ? QL_NO_LABEL_RANK : label->rank;
        return true;
    }
    *label = (struct label){.rest = head};
    return read_worker(label);
}

/* A fast pre-check, which must accept every label that read_label accepts. */
static inline bool may_have_label(ql_span text, bool is_outermost)
{
    char first = ql_span_at(text, 0);
    if (first == '[' || first == '(' || (is_outermost && forms[0].text))
        return true;
    if (ql_is_letter(first))
        return ql_span_at(text, CTIME_COLON) == ':';
    size_t blanks = first == ' ' ? ql_skip_blanks(ql_span_first(text, MAX_PADDING), 1) : 0;
    size_t end = ql_skip_digits(text, blanks);
    return is_outermost && end > blanks && ql_span_at(text, end) == ':';
}

/* Parses the next label into `labels`. Returns false if there is no further label. */
__attribute__((noinline)) static bool add_label(struct ql_labels *labels, ql_span text)
{
    struct label label;
    ql_span head = ql_span_first(ql_span_from(text, labels->length), MAX_LABEL_BYTES);
    if (!read_label(head, !labels->length, &label))
        return false;
    labels->length += head.length - label.rest.length;
    labels->hash = ql_hash_number(labels->hash, label.writer) | 1;
    labels->rank = label.rank == QL_NO_LABEL_RANK ? labels->rank : label.rank;
    labels->is_certain |= label.is_certain;
    labels->names_worker |= label.rank == QL_NO_LABEL_RANK;
    return true;
}

void ql_read_labels(struct ql_labels *labels, ql_span text)
{
    *labels = (struct ql_labels){.rank = QL_NO_LABEL_RANK};
    for (bool may_follow = may_have_label(text, true); may_follow && add_label(labels, text);)
        may_follow = may_have_label(ql_span_from(text, labels->length), false);
}

struct ql_labels ql_outer_label_of(ql_span text)
{
    struct ql_labels labels = {.rank = QL_NO_LABEL_RANK};
    if (may_have_label(text, true))
        add_label(&labels, text);
    return labels;
}

size_t ql_labels_start(ql_span text, size_t end)
{
    text = ql_span_first(text, end);
    if (ql_labels_of(text).length == end)
        return 0;
    /* Behind a progress bar, "3: " could be the bar's own text. */
    for (size_t start = end - ql_min(end, (size_t)2 * MAX_LABEL_BYTES); start < end; start++) {
        if (text.bytes[start] != '[' && text.bytes[start] != '(')
            continue;
        if (ql_labels_of(ql_span_from(text, start)).length == end - start)
            return start;
    }
    return end;
}
