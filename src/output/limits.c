#include "output/limits.h"

#include "base/hash.h"
#include "filter/label.h"
#include "job/run.h"
#include "output/writer.h"
#include "process/notes.h"
#include "shm/facts.h"
#include "shm/receipts.h"
#include "sys/kernel.h"

static ql_limit_cell *find_cell(struct ql_writer *writer, struct ql_live_rule *rule, uint64_t key)
{
    if (rule->rule->sharing != QL_PER_THREAD)
        return ql_shared_limit_cell(rule, key, writer->context.now_ms);
    struct ql_author *printer = writer->claim.printer;
    if (!QL_PEEK(printer->has_limits))
        printer->has_limits = true;
    return ql_limit_find(printer->limits, QL_THREAD_LIMIT_KEYS, ql_hash_number(rule->identity, key),
                         writer->context.now_ms);
}

/*
 * A line that a limit lets into a log which the run did not start with (a worker's file, a pty) may be printed again by
 * a parent, and must not be refused then. So it leaves receipts: one for any of the run's own logs, one for its parent
 * process, and one which says where it has shown already.
 */
enum receipt_kind { FOR_INHERITED_LOG, FOR_PROCESS, SHOWN_AT };

static bool change_receipt(const struct ql_limit_request *request, enum receipt_kind kind, uint64_t subject,
                           bool leaves)
{
    uint64_t words[] = {ql_hash_span(request->rule->identity, ql_span_trim(ql_without_labels(request->matched))), kind,
                        subject};
    ql_span receipt = {(const char *)words, sizeof words};
    if (leaves)
        ql_receipt_leave(receipt);
    return leaves || ql_receipt_take(receipt);
}

static void leave_receipts(const struct ql_writer *writer, const struct ql_limit_request *request)
{
    ql_fact_add(QL_LIMIT_HAS_RECEIPTS, request->rule->identity);
    change_receipt(request, FOR_INHERITED_LOG, 0, true);
    change_receipt(request, FOR_PROCESS, (uint64_t)QL_SYSCALL(getppid, 0), true);
    change_receipt(request, SHOWN_AT, ql_fd_destination(writer->class), true);
}

/* With `only_looks`, it stays where it is. */
static bool take_receipt(const struct ql_limit_request *request, enum receipt_kind kind, uint64_t subject,
                         bool only_looks)
{
    return change_receipt(request, kind, subject, false) &&
           (!only_looks || change_receipt(request, kind, subject, true));
}

static bool is_printed_again(const struct ql_writer *writer, const struct ql_limit_request *request)
{
    if (!ql_fact_count() || !ql_fact_is_known(QL_LIMIT_HAS_RECEIPTS, request->rule->identity))
        return false;
    if (!(writer->class & QL_FD_NOT_INHERITED))
        return take_receipt(request, FOR_INHERITED_LOG, 0, request->is_trial);
    return take_receipt(request, FOR_PROCESS, (uint64_t)ql_run.pid, request->is_trial) &&
           !take_receipt(request, SHOWN_AT, ql_fd_destination(writer->class), true);
}

enum ql_allowance ql_ask_limit(struct ql_context *context, const struct ql_limit_request *request)
{
    struct ql_writer *writer = (struct ql_writer *)context;
    ql_limit_cell *cell = find_cell(writer, request->rule, request->key);
    enum ql_allowance allowance = ql_limit_ask(cell, request->rule->rule, context->now_ms, request->is_trial);
    if (allowance == QL_REFUSED && is_printed_again(writer, request))
        allowance = QL_ALLOWED;
    if (allowance != QL_REFUSED && (writer->class & QL_FD_NOT_INHERITED) && !request->is_trial)
        leave_receipts(writer, request);
    return allowance;
}

void ql_note_limit(struct ql_counters *counters)
{
    if (!counters || !ql_notes_have_a_place())
        return;
    uint64_t hidden = ql_counters_take_unnoted(counters);
    if (hidden)
        ql_note(QL_REMARK, "the limit %.*s hid %lu line%s", QL_SPAN_ARGS(ql_counters_describe(counters).name), hidden,
                hidden == 1 ? "" : "s");
}
