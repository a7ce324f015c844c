#include "reading/label.h"

#include "base/hash.h"
#include "reading/token.h"

enum { MAX_LABEL_BYTES = 128, MAX_RANK_DIGITS = 6, CTIME_BYTES = sizeof "Sun Mar  1 09:00:00 2026" - 1 };

/* One label. Each function below reads one form from `rest`, and leaves `rest` anywhere if it is not that form. */
struct label {
    ql_span rest;
    ql_span writer;
    int rank;
    bool is_certain;
};

static bool take_rank(ql_span *rest, int *rank)
{
    size_t digits = 0;
    for (*rank = 0; digits < MAX_RANK_DIGITS && ql_is_digit(ql_span_at(*rest, digits)); digits++)
        *rank = *rank * 10 + rest->bytes[digits] - '0';
    *rest = ql_span_from(*rest, digits);
    return digits;
}

static ql_span up_to(ql_span text, ql_span rest)
{
    return ql_span_first(text, text.length - rest.length);
}

/* srun --label pads its numbers to one width. */
static bool read_task(struct label *label)
{
    ql_span start = label->rest;
    for (size_t padding = 1; padding < MAX_RANK_DIGITS && ql_span_take(&label->rest, " ");)
        padding++;
    ql_span number = label->rest;
    if (!take_rank(&label->rest, &label->rank) || start.length - label->rest.length > MAX_RANK_DIGITS)
        return false;
    label->writer = up_to(number, label->rest);
    return ql_span_take(&label->rest, ": ");
}

/* Hydra's -prepend-rank: "[3] ". */
static bool read_hydra(struct label *label)
{
    ql_span start = label->rest;
    bool is_label =
        ql_span_take(&label->rest, "[") && take_rank(&label->rest, &label->rank) && ql_span_take(&label->rest, "] ");
    label->writer = up_to(start, label->rest);
    return is_label;
}

/* torchrun's role and local rank "[default1]:", PyTorch's "[rank1]:" and Lightning's "[rank: 1] ". */
static bool read_role(struct label *label)
{
    if (!ql_span_take(&label->rest, "["))
        return false;
    ql_span start = label->rest;
    size_t length = 0;
    for (char c; ql_is_letter(c = ql_span_at(start, length)) || c == '_' || c == '-';)
        length++;
    ql_span role = ql_span_first(start, length);
    bool is_global = ql_span_is(role, "rank");
    label->rest = ql_span_from(start, length);
    bool is_lightning = is_global && ql_span_take(&label->rest, ": ");
    if (!take_rank(&label->rest, &label->rank))
        return false;
    label->writer = is_global ? QL_SPAN("rank") : role;
    label->is_certain = is_global || ql_span_is(role, "default");
    if (!ql_span_take(&label->rest, is_lightning ? "] " : "]:"))
        return false;
    /* torchrun's summary of failures numbers them with a bare "[0]:". */
    if (!role.length && !label->rest.length)
        return false;
    /* PyTorch adds a space in tracebacks, and none in log lines. */
    if (is_global && !is_lightning)
        ql_span_take(&label->rest, " ");
    return true;
}

/* ros2 launch names a process and numbers it: "[talker-1] ". */
static bool read_ros(struct label *label)
{
    ql_span rest = ql_span_from(label->rest, 1);
    struct ql_token name = ql_take_token(&rest);
    ql_span number = name.text;
    while (number.length && ql_is_digit(number.bytes[number.length - 1]))
        number.length--;
    *label = (struct label){rest, name.text, .rank = QL_NO_LABEL_RANK};
    return name.kind == QL_NAME && ql_span_ends(number, "-") && ql_span_take(&label->rest, "] ");
}

static bool starts_with_ctime(ql_span text)
{
    return text.length > CTIME_BYTES && text.bytes[13] == ':' && text.bytes[16] == ':' && text.bytes[3] == ' ' &&
           text.bytes[19] == ' ' && ql_is_letter(text.bytes[0]);
}

/*
 * Open MPI's "[job,rank]<stderr>:" and Horovod's "[rank]<stderr>:". Either may follow a time. Open MPI 5 puts that in
 * brackets, may add "[host:pid]", and ends with a space.
 */
static bool read_tag(struct label *label)
{
    ql_span *rest = &label->rest;
    if (starts_with_ctime(*rest))
        *rest = ql_span_from(*rest, CTIME_BYTES);
    else if (ql_span_at(*rest, CTIME_BYTES + 1) == ']' && starts_with_ctime(ql_span_from(*rest, 1)))
        *rest = ql_span_from(*rest, CTIME_BYTES + 2);
    if (!ql_span_take(rest, "["))
        return false;
    size_t number = 0;
    size_t end = 0;
    for (char c; (c = ql_span_at(*rest, end)) != ']'; end++) {
        if (!c || c == ' ')
            return false;
        number = c == ',' ? end + 1 : number;
    }
    label->writer = ql_span_first(*rest, number);
    *rest = ql_span_from(*rest, number);
    if (!take_rank(rest, &label->rank) || !ql_span_take(rest, "]"))
        return false;
    if (ql_span_take(rest, "["))
        ql_span_split(rest, ']');
    if (!ql_span_take(rest, "<stdout>:") && !ql_span_take(rest, "<stderr>:") && !ql_span_take(rest, "<stddiag>:"))
        return false;
    /* Where the space is the line's own, a traceback's frames are still indented without it. */
    ql_span_take(rest, " ");
    label->is_certain = true;
    return true;
}

/* vLLM's "VllmWorker rank=1" and "Worker_TP1". A name such as "Worker_DP1_TP0" gives no one rank. */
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

/* Ray names a worker after its class or its repr, which may hold brackets of its own: "Map(f)". */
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

/* Ray's and vLLM's "(name pid=1) ". Ray adds ", ip=..." for another machine, and gives its own servers no pid. */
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
    label->writer = up_to(start, *rest);
    label->is_certain = true;
    return ql_span_take(rest, ") ");
}

static const char *added_form;

void ql_labels_add_form(const char *form)
{
    added_form = form;
}

static bool read_added(struct label *label)
{
    ql_span start = label->rest;
    label->rank = QL_NO_LABEL_RANK;
    for (const char *c = added_form; *c; c++)
        if (*c == QL_RANK_IN_FORM ? !take_rank(&label->rest, &label->rank)
                                  : !ql_span_take(&label->rest, (char[]){*c, 0}))
            return false;
    label->writer = up_to(start, label->rest);
    return true;
}

static inline bool read_as(bool (*form)(struct label *), ql_span head, struct label *label)
{
    *label = (struct label){.rest = head};
    return form(label);
}

/* srun and Hydra are never started by another launcher, so a bare number behind a label is the line's own. */
static bool read_label(ql_span head, bool is_outermost, struct label *label)
{
    char first = ql_span_at(head, 0);
    if (added_form && is_outermost && read_as(read_added, head, label))
        return true;
    if (first == '[')
        return read_as(read_role, head, label) || read_as(read_tag, head, label) ||
               (is_outermost && (read_as(read_hydra, head, label) || read_as(read_ros, head, label)));
    if (first == '(')
        return read_as(read_worker, head, label);
    if (first == ' ' || ql_is_digit(first))
        return is_outermost && read_as(read_task, head, label);
    return starts_with_ctime(head) && read_as(read_tag, head, label);
}

/* A quick test, which must let through all that read_label knows. */
static bool may_have_label(ql_span text)
{
    char first = ql_span_at(text, 0);
    if (ql_is_digit(first))
        return ql_span_at(text, ql_skip_digits(text, 0)) == ':';
    return first == '[' || first == '(' || first == ' ' || starts_with_ctime(text);
}

__attribute__((noinline)) static struct ql_labels read_labels(ql_span text, bool only_first)
{
    struct ql_labels labels = {.rank = QL_NO_LABEL_RANK};
    for (struct label label;;) {
        ql_span head = ql_span_first(ql_span_from(text, labels.length), MAX_LABEL_BYTES);
        if (!read_label(head, !labels.length, &label))
            return labels;
        labels.length += head.length - label.rest.length;
        labels.hash = ql_hash_span(labels.hash + (uint64_t)label.rank, label.writer) | 1;
        labels.rank = label.rank == QL_NO_LABEL_RANK ? labels.rank : label.rank;
        labels.is_certain |= label.is_certain;
        labels.names_worker |= label.rank == QL_NO_LABEL_RANK;
        if (only_first)
            return labels;
    }
}

struct ql_labels ql_labels_of(ql_span text)
{
    return may_have_label(text) || added_form ? read_labels(text, false) : (struct ql_labels){.rank = QL_NO_LABEL_RANK};
}

struct ql_labels ql_outer_label_of(ql_span text)
{
    return read_labels(text, true);
}

ql_span ql_without_labels(ql_span text)
{
    return ql_span_from(text, ql_labels_of(text).length);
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
