#include "output/limits.h"

#include "base/hash.h"
#include "job/run.h"
#include "output/writer.h"
#include "rules/target.h"
#include "shm/counters.h"
#include "shm/limits.h"

static inline ql_limit_cell *find_cell(struct ql_writer *writer, struct ql_live_rule *rule, uint64_t key,
                                       uint64_t now_ms)
{
    enum ql_sharing sharing = rule->rule->sharing;
    if (sharing == QL_PER_RUN && !key)
        return ql_counters_limit(ql_counters_of(rule));
    key = ql_hash_number(rule->identity, key);
    if (sharing != QL_PER_THREAD)
        return ql_shared_limit_cell(key, sharing == QL_PER_RUN, now_ms);
    struct ql_author *printer = writer->claim.printer;
    if (!QL_PEEK(printer->has_limits))
        printer->has_limits = true;
    return ql_limit_find(printer->limits, QL_THREAD_LIMIT_KEYS, key, now_ms);
}

/* Distinguishes the files of one redirect. Without a target, QUIETLOG_SPLIT names the files. */
static uint64_t file_key(const struct ql_context *context, ql_span target)
{
    enum ql_split split = target.length ? QL_NO_SPLIT : ql_run.settings.split;
    uint64_t key = ql_hash_span(ql_target_uses(target, QL_FIELD_STREAM) ? context->stream : 0, target);
    if (split == QL_SPLIT_RANK || ql_target_uses(target, QL_FIELD_RANK))
        key = ql_hash_number(key, ql_run.inherited.numbers.rank);
    if (split == QL_SPLIT_PROCESS || ql_target_uses(target, QL_FIELD_PID) || ql_target_uses(target, QL_FIELD_PROGRAM))
        key = ql_hash_number(key, (uint64_t)ql_run.pid);
    bool is_per_thread = target.length ? ql_target_uses(target, QL_FIELD_TID) || ql_target_uses(target, QL_FIELD_THREAD)
                                       : split <= QL_SPLIT_THREAD;
    return is_per_thread ? ql_hash_number(key, (uint64_t)context->tid) : key;
}

/*
 * torchrun forwards its ranks' files late and in bursts, so lines of several periods may arrive within one. Each file
 * has kept to the limit already, so the console may always show as many lines as any one file has.
 */
static enum ql_allowance allow_for_delay(const struct ql_limit_request *request, uint64_t key,
                                         enum ql_allowance allowance)
{
    uint64_t on_console = ql_hash_number(ql_hash_number(request->rule->identity, key), (uint64_t)ql_run.pid);
    uint64_t in_file = ql_hash_number(on_console, request->label);
    if (allowance == QL_REFUSED && ql_count_of(on_console) <= ql_count_of(in_file))
        allowance = QL_ALLOWED;
    if (!request->is_trial)
        ql_count_up(in_file);
    if (!request->is_trial && allowance != QL_REFUSED)
        ql_count_up(on_console);
    return allowance;
}

__attribute__((noinline)) static uint64_t key_in_other_log(const struct ql_context *context,
                                                           const struct ql_limit_request *request, ql_log id)
{
    uint64_t log = ql_log_key(id);
    if (request->file)
        log = ql_hash_number(log, file_key(context, request->file->rule->target));
    return log ? ql_hash_number(request->key, log) | 1 : request->key;
}

static uint64_t key_in_log(const struct ql_context *context, const struct ql_limit_request *request)
{
    ql_log log = ql_fd_log(((const struct ql_writer *)context)->class);
    return ql_log_id(log) == QL_OWN_LOG && !request->file ? request->key : key_in_other_log(context, request, log);
}

ql_limit_cell *ql_find_limit(struct ql_context *context, const struct ql_limit_request *request)
{
    return find_cell((struct ql_writer *)context, request->rule, key_in_log(context, request), ql_limit_time(context));
}

enum ql_allowance ql_ask_limit(struct ql_context *context, const struct ql_limit_request *request)
{
    const struct ql_rule *rule = request->rule->rule;
    enum ql_allowance allowance =
        ql_limit_ask(ql_find_limit(context, request), rule, ql_limit_time(context), request->is_trial);
    return request->label && rule->period_ms ? allow_for_delay(request, key_in_log(context, request), allowance)
                                             : allowance;
}
