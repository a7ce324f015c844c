#include "run/accounts.h"

#include "base/hash.h"
#include "engine/visible.h"
#include "run/run.h"
#include "sys/os.h"

enum { ACCOUNTS_PER_STEP = 6, PROCESS_LIMIT_KEYS = 4096, TICKET_PROBES = 64 };

static _Atomic(struct ql_limit_entry *) run_limits;
static _Atomic(struct ql_limit_entry *) process_limits;
static _Atomic(_Atomic uint64_t *) tickets;

size_t ql_account_count(const struct ql_shared *shared)
{
    size_t backed = ql_min(atomic_load(&shared->header.accounts_backed), QL_MAX_ACCOUNTS);
    size_t count = 0;
    while (count < backed && atomic_load(&shared->accounts[count].identity))
        count++;
    return count;
}

static bool is_backed(struct ql_shared *shared, unsigned index)
{
    unsigned backed = atomic_load(&shared->header.accounts_backed);
    unsigned wanted = (unsigned)ql_min(index + ACCOUNTS_PER_STEP, QL_MAX_ACCOUNTS);
    if (index < backed)
        return true;
    if (!ql_shared_back(&shared->accounts[index], (wanted - index) * sizeof(struct ql_account)))
        return false;
    while (backed < wanted && !atomic_compare_exchange_weak(&shared->header.accounts_backed, &backed, wanted))
        continue;
    return true;
}

/* Accounts are claimed from the front, so all processes find a rule's in the same place without a lock. */
static struct ql_account *claim_shared(uint64_t identity)
{
    struct ql_shared *shared = ql_run_shared();
    for (unsigned index = 0; shared && index < QL_MAX_ACCOUNTS && is_backed(shared, index); index++) {
        struct ql_account *account = &shared->accounts[index];
        uint64_t owner = atomic_load(&account->identity);
        if ((!owner && atomic_compare_exchange_strong(&account->identity, &owner, identity)) || owner == identity)
            return account;
    }
    return NULL;
}

static void open_exclusively(void *argument)
{
    struct ql_live_rule *live = argument;
    if (live->account)
        return;
    struct ql_account *account = claim_shared(live->identity);
    if (!account && !(account = ql_map(sizeof *account)))
        return;
    /* An edit above the rule changes its default name. */
    ql_span name = ql_span_first(live->rule->name, QL_MAX_NAME_BYTES);
    if (!ql_span_is(name, account->name)) {
        memcpy(account->name, name.bytes, name.length);
        account->name[name.length] = '\0';
    }
    account->owes_notes = live->rule->action == QL_LIMIT;
    live->account = account;
}

struct ql_account *ql_account_open(struct ql_live_rule *rule)
{
    ql_exclusively(open_exclusively, rule);
    return rule->account;
}

unsigned ql_account_choose_shard(void)
{
    struct ql_shared *shared = ql_run_shared();
    return shared ? atomic_fetch_add(&shared->header.next_shard, 1) % QL_ACCOUNT_SHARDS : 0;
}

uint64_t ql_account_total(const struct ql_account *account, enum ql_outcome outcome)
{
    uint64_t total = 0;
    for (size_t shard = 0; shard < QL_ACCOUNT_SHARDS; shard++)
        total += atomic_load_explicit(&account->shards[shard].counts[outcome], memory_order_relaxed);
    return total;
}

uint64_t ql_account_take_unnoted(struct ql_account *account)
{
    uint64_t hidden = ql_account_total(account, QL_WAS_HIDDEN);
    uint64_t noted = atomic_load(&account->hidden_when_last_noted);
    while (noted < hidden)
        if (atomic_compare_exchange_weak(&account->hidden_when_last_noted, &noted, hidden))
            return hidden - noted;
    return 0;
}

static void find_run_limits(void *unused)
{
    struct ql_shared *shared = ql_run_shared();
    (void)unused;
    if (!run_limits)
        run_limits = shared && ql_shared_back(shared->limits, sizeof shared->limits) ? shared->limits
                                                                                     : ql_map(sizeof shared->limits);
}

static void make_process_limits(void *unused)
{
    (void)unused;
    if (!process_limits)
        process_limits = ql_map(PROCESS_LIMIT_KEYS * sizeof(struct ql_limit_entry));
}

ql_limit_cell *ql_shared_limit_cell(struct ql_live_rule *rule, uint64_t key, uint64_t now_ms)
{
    bool is_per_run = rule->rule->sharing == QL_PER_RUN;
    if (is_per_run && !key) {
        struct ql_account *account = ql_account_of(rule);
        return account ? &account->limit : NULL;
    }
    _Atomic(struct ql_limit_entry *) *table = is_per_run ? &run_limits : &process_limits;
    if (!*table)
        ql_exclusively(is_per_run ? find_run_limits : make_process_limits, NULL);
    size_t size = is_per_run ? QL_RUN_LIMIT_KEYS : PROCESS_LIMIT_KEYS;
    return *table ? ql_limit_find(*table, size, ql_hash_number(rule->identity, key), now_ms) : NULL;
}

void ql_accounts_after_fork(void)
{
    struct ql_limit_entry *inherited = atomic_exchange(&process_limits, NULL);
    if (inherited)
        ql_unmap(inherited, PROCESS_LIMIT_KEYS * sizeof *inherited);
}

static void find_tickets(void *unused)
{
    struct ql_shared *shared = ql_run_shared();
    (void)unused;
    if (!tickets && shared && ql_shared_back(shared->tickets, sizeof shared->tickets))
        tickets = shared->tickets;
}

/* Identical lines each need a ticket, so a place holds a hash above a count. */
enum { TICKET_COUNT_BITS = 20 };

static bool change_ticket(ql_span line, bool leaves)
{
    if (!tickets)
        ql_exclusively(find_tickets, NULL);
    uint64_t hash = ql_hash_span(0, ql_without_line_ends(line)) >> TICKET_COUNT_BITS;
    for (size_t probe = 0; tickets && probe < TICKET_PROBES; probe++) {
        _Atomic uint64_t *place = &tickets[(hash + probe) % QL_TICKET_COUNT];
        uint64_t entry = atomic_load(place);
        for (;;) {
            uint64_t count = entry & ((1U << TICKET_COUNT_BITS) - 1);
            bool is_this_line = count && entry >> TICKET_COUNT_BITS == hash;
            /* The last place is taken over: its ticket may be for a line that the relay saw cut differently. */
            if (!is_this_line && (!leaves || (count && probe < TICKET_PROBES - 1)))
                break;
            uint64_t fresh = hash << TICKET_COUNT_BITS | 1;
            uint64_t next = is_this_line ? entry + (leaves ? 1 : UINT64_MAX) : fresh;
            if (atomic_compare_exchange_weak(place, &entry, next))
                return true;
        }
    }
    return false;
}

void ql_ticket_leave(ql_span line)
{
    change_ticket(line, true);
}

bool ql_ticket_take(ql_span line)
{
    return change_ticket(line, false);
}
