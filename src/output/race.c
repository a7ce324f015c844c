#include "output/race.h"

#include <unistd.h>

#include "job/run.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/process.h"

/* Times are in microseconds. A wait adds its length times a DEBT_FACTOR to a debt; see race.h. */
enum {
    TURN_DEBT_FACTOR = 100,
    TURN_BUDGET = 200 * 1000,
    RACE_DEBT_FACTOR = 20,
    DEBT_TO_SKIP_RACERS = 1000 * 1000,
    MAX_RACE_DEBT = 10 * 1000 * 1000, /* a waiter in deeper debt waits for nobody */
    CHECK_COST = 20,                  /* added to each wait that proves a race */
    MIN_POLL_STEP = 50,
    MAX_POLL_STEP = 1000,
    PROBE_INTERVAL = 4000,
    STARVED_CPU_TIME = 1000,      /* a runnable thread that got less lacks a processor */
    STALLED_TIMEOUT = 250 * 1000, /* for a thread of this process that only lacks a processor */
    REMOTE_FLUSH_TIMEOUT = 1000 * 1000,
};

enum status { IS_SILENT, RACES, IS_GONE };

struct contender {
    struct ql_claim_view *view;
    struct ql_claim_slot *slot;
    uint64_t owner;
    struct ql_claim *claim; /* NULL in another process */
};

static uintptr_t stdio_locks[QL_STREAM_COUNT];

void ql_races_begin(void)
{
    stdio_locks[QL_STDOUT] = (uintptr_t)stdout->_lock;
    stdio_locks[QL_STDERR] = (uintptr_t)stderr->_lock;
}

static bool is_same_log(ql_fd_class call, ql_fd_class class)
{
    return call && ql_fd_destination(call) == ql_fd_destination(class);
}

static bool is_stalled(struct ql_thread_wait wait)
{
    return wait.is_runnable ||
           (wait.futex && (wait.futex == stdio_locks[QL_STDOUT] || wait.futex == stdio_locks[QL_STDERR]));
}

bool ql_is_stalled(const struct ql_writer *writer)
{
    return is_same_log(writer->claim.printer->stdio_call, writer->class) ||
           is_stalled(ql_thread_wait_of(writer->context.tid));
}

/* A sandbox may kill the process for the calls that a wait needs. */
static bool may_wait(void)
{
    return !ql_has_seccomp_filter();
}

static uint64_t debt_of(uint64_t repaid_at_us)
{
    uint64_t now_us = repaid_at_us ? ql_steady_ms() * 1000 : 0;
    return repaid_at_us > now_us ? repaid_at_us - now_us : 0;
}

static uint64_t with_more_debt(uint64_t repaid_at_us, uint64_t more)
{
    return ql_steady_ms() * 1000 + debt_of(repaid_at_us) + more;
}

/* Half of the budget is reserved for contenders that are not yet known to take turns. */
static uint64_t timeout_for(const struct ql_contention *contention, const struct contender *contender)
{
    uint64_t spent = debt_of(contender->view->first->table->repaid_at_us) / TURN_DEBT_FACTOR;
    bool is_over_budget =
        contender->slot->takes_turns ? spent > TURN_BUDGET / 2 : spent > TURN_BUDGET - 4 * MAX_POLL_STEP;
    bool has_ended = contender->claim && contender->claim->printer->has_ended;
    bool is_in_debt = debt_of(contention->author->repaid_at_us) > MAX_RACE_DEBT;
    return is_over_budget || has_ended || is_in_debt || ql_state.dying_threads || !may_wait()
               ? 0
               : (TURN_BUDGET - spent) / 4;
}

bool ql_has_printed(const struct ql_contention *contention, const struct ql_claim_slot *slot)
{
    return slot->is_printing || (contention->has_ticket && (int)(slot->printed_at - contention->ticket) >= 0);
}

/* Whether the contender's line was flushed from a FILE other than stdout. Only that FILE can continue the line. */
static bool is_of_own_file(const struct contender *contender)
{
    const FILE *source = contender->claim->source;
    return source != stdout && ql_find_file_source(source);
}

/*
 * A contender inside a stdio call for this log counts as printing, even while it waits for the FILE's lock. A flush
 * counts only if the caller holds that lock, as the contender can then get no further.
 */
static enum status check(const struct ql_contention *contention, const struct contender *contender)
{
    bool is_gone = contender->slot->owner != contender->owner;
    const struct ql_author *printer = contender->claim ? contender->claim->printer : NULL;
    bool is_in_call = printer && printer != ql_thread.authors[0] && !is_of_own_file(contender) &&
                      (is_same_log(printer->stdio_call, contention->class) ||
                       (contention->holds_file && is_same_log(printer->stdio_flush, contention->class)));
    if (is_in_call || ql_has_printed(contention, contender->slot))
        return RACES;
    return is_gone ? IS_GONE : IS_SILENT;
}

static enum status poll_contender(const struct ql_contention *contention, const struct contender *contender,
                                  uint64_t until_us)
{
    enum status status;
    for (uint64_t step = MIN_POLL_STEP;
         (status = check(contention, contender)) == IS_SILENT && ql_kernel_clock_us() < until_us;
         step = ql_min(2 * step, MAX_POLL_STEP))
        ql_sleep_us(step);
    return status;
}

struct probe {
    int tid;
    struct ql_thread_wait wait;
};

static void probe_thread(void *argument)
{
    struct probe *probe = argument;
    probe->wait = ql_thread_wait_of(probe->tid);
}

/* /proc reveals a thread that lacks a processor, or that waits for the FILE in a call which no hook sees. */
static enum status poll_thread(const struct ql_contention *contention, const struct contender *contender,
                               uint64_t timeout)
{
    struct probe probe = {(int)(uint32_t)contender->owner, {0}};
    uint64_t cpu_ns = ql_thread_cpu_ns(probe.tid);
    for (;;) {
        enum status status =
            poll_contender(contention, contender, ql_kernel_clock_us() + ql_min(timeout, PROBE_INTERVAL));
        if (status != IS_SILENT || contender->slot->kind != QL_CLAIMS_PARTIAL_LINE)
            return status;
        ql_with_private_descriptors(STDERR_FILENO, probe_thread, &probe);
        if (contention->file && probe.wait.futex && probe.wait.futex == (uintptr_t)contention->file->_lock &&
            !is_of_own_file(contender))
            return RACES;
        bool is_starved = is_stalled(probe.wait) && (ql_thread_cpu_ns(probe.tid) - cpu_ns) / 1000 < STARVED_CPU_TIME;
        if (ql_kernel_clock_us() - contention->began_us >= (is_starved ? STALLED_TIMEOUT : timeout))
            return check(contention, contender);
    }
}

static enum status wait_for(struct ql_contention *contention, const struct contender *contender, uint64_t *waited_us)
{
    enum status status = check(contention, contender);
    uint64_t timeout =
        status == IS_SILENT && contender->slot->kind == QL_CLAIMS_PARTIAL_LINE ? timeout_for(contention, contender) : 0;
    if (!timeout)
        return status;
    uint64_t since_us = ql_kernel_clock_us();
    contention->began_us = contention->began_us ? contention->began_us : since_us;
    status = contender->claim ? poll_thread(contention, contender, timeout)
                              : poll_contender(contention, contender, contention->began_us + timeout);
    *waited_us = ql_kernel_clock_us() - since_us;
    return status;
}

static bool has_died(int pid)
{
    return pid == ql_run.pid || QL_SYSCALL(kill, pid, 0) == -ESRCH;
}

/* Only the owner's process knows its rules and files. A stopped process never answers, hence the timeout. */
static void request_remote_flush(struct ql_contention *contention, const struct contender *contender)
{
    int pid = (int)(contender->owner >> 32);
    uint64_t until_us = ql_kernel_clock_us() + (ql_state.dying_threads ? 0 : REMOTE_FLUSH_TIMEOUT);
    for (uint64_t step = MIN_POLL_STEP; check(contention, contender) == IS_SILENT;
         step = ql_min(2 * step, MAX_POLL_STEP)) {
        if (contender->slot->kind == QL_CLAIMS_HIDDEN_LINE || has_died(pid) || ql_kernel_clock_us() > until_us) {
            ql_claim_evict(contender->view, contender->slot, contender->owner);
            return;
        }
        contender->slot->must_flush = true;
        ql_doorbell_ring(pid);
        if (ql_would_refuse(contention->fd)) {
            contention->is_refused = true;
            return;
        }
        ql_sleep_us(step);
    }
}

static void resolve_with(struct ql_contention *contention, const struct contender *contender)
{
    struct ql_claim_table *table = contender->view->first->table;
    contention->ticket = contention->has_ticket ? contention->ticket : ++table->contentions;
    contention->has_ticket = true;
    bool is_first_to_wait = !atomic_exchange(&contender->slot->is_awaited, true);
    uint64_t waited_us = 0;
    enum status status = wait_for(contention, contender, &waited_us);
    if (status == RACES) {
        uint64_t cost = ql_min(waited_us + CHECK_COST, TURN_BUDGET / 4) * RACE_DEBT_FACTOR;
        contention->author->repaid_at_us = with_more_debt(contention->author->repaid_at_us, cost);
        ql_author_set_racing(contention->author, true);
        if (!contender->claim && has_died((int)(contender->owner >> 32)))
            ql_claim_evict(contender->view, contender->slot, contender->owner);
        return;
    }
    if (is_first_to_wait && waited_us)
        table->repaid_at_us = with_more_debt(table->repaid_at_us, waited_us * TURN_DEBT_FACTOR);
    if (status == IS_SILENT && contender->claim) {
        ql_author_set_racing(contender->claim->printer, false);
        contention->end_turn(contention, contender->claim);
    } else if (status == IS_SILENT) {
        request_remote_flush(contention, contender);
    }
}

static void resolve_slot(struct ql_contention *contention, struct ql_claim_view *view, int index, bool is_for_backlogs)
{
    struct ql_claim_slot *slot = &view->table->slots[index];
    struct contender contender = {view, slot, slot->owner, NULL};
    if (!contender.owner || slot->log != contention->log || (slot->kind == QL_CLAIMS_BACKLOG) != is_for_backlogs)
        return;
    /* A slot with this pid but no claim was left by the program that ran before an exec. */
    if (contender.owner >> 32 == (uint64_t)ql_run.pid)
        contender.claim = view->claims[index];
    if (contender.claim && (!contender.claim->printer || contender.claim->source == contention->source))
        return;
    /* Even a process that cannot wait evicts a hidden line's claim, so that the line gets a seam. */
    if (!contender.claim && !may_wait()) {
        if (slot->kind == QL_CLAIMS_HIDDEN_LINE)
            ql_claim_evict(view, slot, contender.owner);
        return;
    }
    /* A thread cannot race with itself or its signal handlers, so its own line is flushed without a wait. */
    if (!contender.claim || (int)(uint32_t)contender.owner != contention->author->tid)
        resolve_with(contention, &contender);
    else if (!contention->skips_own_claims)
        contention->end_turn(contention, contender.claim);
}

static void resolve_slots(struct ql_contention *contention, bool is_for_backlogs)
{
    contention->has_ticket = false;
    for (struct ql_claim_view *view = ql_claim_view_of(contention->log); view; view = view->next) {
        bool skips_racers = debt_of(contention->author->repaid_at_us) > DEBT_TO_SKIP_RACERS;
        unsigned slots = view->table->used & ~(skips_racers ? view->table->racing : 0);
        for (; slots && !contention->is_refused; slots &= slots - 1)
            resolve_slot(contention, view, __builtin_ctz(slots), is_for_backlogs);
    }
}

/* Backlogs come last, because a line that was just flushed may have joined one. */
void ql_resolve_claims(struct ql_contention *contention)
{
    resolve_slots(contention, false);
    resolve_slots(contention, true);
}
