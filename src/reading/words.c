#include "reading/words.h"

#include <stdatomic.h>

#define MONTHS "jan feb mar apr may jun jul aug sep oct nov dec"

/* An underscore joins the two words of a phrase. */
static const struct {
    unsigned meanings;
    const char *words;
} table[] = {
    {1 << QL_DEBUG, "debug trace verbose dbg trc vrb debu"},
    {1 << QL_INFO, "info information notice inf"},
    {1 << QL_WARNING, "warning warn wrn"},
    {1 << QL_ERROR, "error severe err eror erro"},
    {1 << QL_FATAL, "fatal critical emerg panic crit ftl fata"},
    {QL_SHORT_LEVEL, "dbg trc vrb debu inf wrn err eror erro panic crit ftl fata"},
    {QL_LEVEL_KEY, "level levelname level_name lvl log.level log_level loglevel severity severity_text @level @l"},
    {QL_MONTH, MONTHS},
    {QL_WEEKDAY, "mon tue wed thu fri sat sun"},
    /* Units of time and size. */
    {QL_UNIT, "ns us ms s sec secs second seconds milliseconds min minutes b kb mb gb tb kib mib gib tib"},
    {QL_CONSTANT, "true false none null nan inf"},
    {QL_NOT_A_NUMBER, "nan nans inf infs infinity non_finite nonfinite not_finite diverged"},
    /* These words connect a name to its value. */
    {QL_LINKING_WORD, "is was are to of"},
    {QL_METRIC, "loss losses acc accuracy score scores reward perplexity ppl correct errors precision recall auc auroc "
                "bleu rouge wer cer f1 mae mse rmse map iou miou dice psnr ssim fid kappa r2 top1 top5 norm lr entropy "
                "likelihood elbo residual energy fitness objective best mean avg average median std metric rate "
                "throughput latency speedup elapsed solved wins episode_return"},
    {QL_COUNTER, "step steps epoch epochs iter iteration episode round trial fold generation seed run cycle"},
    {QL_HEADING, "result results summary report metrics validation validating val eval evaluation evaluating test "
                 "testing train training prediction predicted answer truth final"},
    {QL_MILESTONE, "saved saving wrote written is_complete checkpointed checkpointing improved finished completed done "
                   "succeeded converged "
                   "resumed resuming early_stop early_stopping new_best best_model best_checkpoint training_complete "
                   "starting_training starting_run starting_epoch"},
    /* A small number behind one of these words identifies an event, so shapes do not mask the number. */
    {QL_STATUS, "code status rc ret returned errno signal exit exitcode returncode retcode http response "
                "responded_with exited exited_with failed_with "
                "http_error httperror os_error error_code"},
    {QL_VERSION_NAME, "version release since python torch pytorch cuda cudnn numpy pandas tensorflow"},
    {QL_DEPRECATES | QL_COMPLAINS, "deprecated deprecation deprecate deprecating be_removed will_change future_release "
                                   "future_version"},
    {QL_COMPLAINS, "warning warnings be_ignored falling_back fallback_to unsupported not_supported not_recommended "
                   "you_should suboptimal sub_optimal"},
    /* Beside these words, a time or a count of tries is not a measurement. */
    {QL_DELAYS, "slow slower slowly late delayed waiting waited retry retries retrying attempt attempts sleeping "
                "timeout timed_out exceeded exceeds too_long stalled"},
    /* With one of these words, a sentence with a counter or an amount is a warning, not a caption or a measurement. */
    {QL_NEGATES, "no not never without only too skipped skipping ignored ignoring dropped dropping empty short low"},
    {QL_FAILS,
     "error fail fails failed failing failure denied refused timeout timed_out cannot can_t could_not "
     "couldn_t unable invalid illegal corrupt corrupted unreadable unreachable unavailable unexpected "
     "not_found not_enough no_such missing broken mismatch overflow exceeded rejected reset_by disconnected unhealthy "
     "unauthorized forbidden giving_up gave_up err bad lost hung fault deadlock"},
    {QL_CRASHES,
     "exception fatal panic panicked abort aborted aborting traceback backtrace stack_trace crash crashed "
     "assertion of_memory oom bad_alloc exhausted space_left quota_exceeded segfault segmentation core_dumped "
     "xid uncorrectable death_signal killed died sigsegv sigkill sigabrt sigbus sigterm sigill sigfpe nccl_warn"},
};

/* An open-addressed hash table. A slot has a word's hash in its high bits, and the meanings in its low bits. */
enum { SLOT_BITS = 11, SLOTS = 1 << SLOT_BITS, MEANING_BITS = __builtin_ctz(QL_ENDS_PHRASE) + 1, LONGEST_WORD = 16 };

static _Atomic uint64_t slots[SLOTS];
static atomic_bool is_built;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ hash >> 32 ^ value) * 0x9E3779B97F4A7C15U;
}

static uint64_t four_bytes_at(const char *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* A word has from 1 to LONGEST_WORD bytes, so four loads that may overlap cover it. */
static inline uint64_t hash_of(ql_span word)
{
    const uint64_t lower_case = 0x2020202020202020U;
    const unsigned char *bytes = (const unsigned char *)word.bytes;
    if (word.length < 4)
        return mix(mix(0, word.length),
                   (uint64_t)(bytes[0] << 16 | bytes[word.length / 2] << 8 | bytes[word.length - 1]) | lower_case);
    const char *last = word.bytes + word.length - 4;
    size_t step = word.length > 8 ? 4 : 0;
    uint64_t head = four_bytes_at(word.bytes) << 32 | four_bytes_at(word.bytes + step);
    uint64_t tail = four_bytes_at(last) << 32 | four_bytes_at(last - step);
    return mix(mix(mix(0, word.length), head | lower_case), tail | lower_case);
}

static bool has_hash(ql_span word)
{
    return word.length && word.length <= LONGEST_WORD;
}

/* Returns the word's slot, or the free slot where the word would go. */
static _Atomic uint64_t *slot_of(uint64_t hash, uint64_t *content)
{
    for (size_t index = hash >> (64 - SLOT_BITS);; index++) {
        *content = atomic_load_explicit(&slots[index % SLOTS], memory_order_relaxed);
        if (!*content || !((*content ^ hash) >> MEANING_BITS))
            return &slots[index % SLOTS];
    }
}

static void add(uint64_t hash, unsigned meanings)
{
    uint64_t content;
    atomic_fetch_or(slot_of(hash, &content), hash >> MEANING_BITS << MEANING_BITS | meanings);
}

/* Needs no lock: threads and signal handlers that build at the same time set the same bits in the same order. */
__attribute__((cold, noinline)) static void build(void)
{
    for (size_t i = 0; i < QL_COUNT(table); i++) {
        for (ql_span rest = ql_span_of(table[i].words); rest.length;) {
            ql_span word = ql_span_split(&rest, ' ');
            if (has_hash(word))
                add(hash_of(word), table[i].meanings);
            ql_span first = ql_span_split(&word, '_');
            if (word.length) {
                add(hash_of(first), QL_STARTS_PHRASE);
                add(hash_of(word), QL_ENDS_PHRASE);
                add(mix(hash_of(first), hash_of(word)), table[i].meanings);
            }
        }
    }
    atomic_store(&is_built, true);
}

static inline unsigned look_up(uint64_t hash)
{
    if (!atomic_load_explicit(&is_built, memory_order_acquire))
        build();
    uint64_t content;
    slot_of(hash, &content);
    return content & ((1U << MEANING_BITS) - 1);
}

unsigned ql_meanings_of(ql_span word)
{
    return has_hash(word) ? look_up(hash_of(word)) : 0;
}

unsigned ql_meanings_of_phrase(ql_span first, ql_span second)
{
    return has_hash(first) && has_hash(second) ? look_up(mix(hash_of(first), hash_of(second))) : 0;
}

struct ql_required_text ql_meaning_required_text(enum ql_meaning meaning, struct ql_arena *arena)
{
    enum { MAX_WORDS = 64 };
    struct ql_literal *literals = QL_NEW(arena, struct ql_literal, MAX_WORDS);
    size_t count = 0;
    for (size_t i = 0; literals && i < QL_COUNT(table); i++) {
        for (ql_span rest = ql_span_of(table[i].words); table[i].meanings & meaning && rest.length;) {
            ql_span second = ql_span_split(&rest, ' ');
            ql_span word = ql_span_split(&second, '_');
            word = second.length > word.length ? second : word;
            if (count == MAX_WORDS || word.length < QL_SHORTEST_LITERAL)
                return (struct ql_required_text){0};
            literals[count++] = (struct ql_literal){word.bytes, .length = (uint16_t)word.length};
        }
    }
    return (struct ql_required_text){literals, count};
}

unsigned ql_month_of(ql_span word)
{
    unsigned month = 1;
    for (ql_span rest = QL_SPAN(MONTHS); rest.length && hash_of(ql_span_split(&rest, ' ')) != hash_of(word);)
        month++;
    return month;
}

enum ql_level ql_level_of_letter(char letter)
{
    switch (letter) {
    case 'D':
    case 'V':
        return QL_DEBUG;
    case 'I':
        return QL_INFO;
    case 'W':
        return QL_WARNING;
    case 'E':
        return QL_ERROR;
    default:
        return ql_is_among(letter, "FC") ? QL_FATAL : QL_NO_LEVEL;
    }
}

enum ql_level ql_level_of_word(ql_span word, bool may_be_short)
{
    unsigned meanings = ql_meanings_of(word);
    if (!(meanings & QL_ALL_LEVELS) || (meanings & QL_SHORT_LEVEL && !may_be_short))
        return QL_NO_LEVEL;
    return (enum ql_level)__builtin_ctz(meanings);
}
