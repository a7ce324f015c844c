/*
 * Distinguishes writers that race from writers that take turns.
 *
 * A writer that finds a contender's partial line on its log has a choice. If it prints past that line, both lines stay
 * whole, but the order changes. That is right only if the host gave the two no order. Writers that take turns never
 * print at the same time, so the writer waits. If the contender prints meanwhile, the two race. If not, the contender
 * may be waiting for this very write, so its line goes out first. A wrong "turn" only tears a line, as the host would
 * without quietlog. The waiter flushes another thread's line itself, and asks the timer of another process.
 *
 * Waiting is rationed as a debt that time repays. Waits that end in a turn may cost a log 200 ms, and then 1% of the
 * time. One wait takes at most a quarter of what is left, so 50 ms at first. Waits that prove a race may cost the
 * waiter 50 ms, and then 5% of its time. Beyond that, it skips contenders that raced in the last second.
 */
#ifndef QL_OUTPUT_RACE_H
#define QL_OUTPUT_RACE_H

#include "output/writer.h"

struct ql_contention {
    struct ql_author *author; /* the caller */
    int fd;
    ql_fd_class class;
    uint32_t log;          /* whose claims are checked: the descriptor's, or QL_STDOUT_BUFFER */
    const FILE *file;      /* the FILE that the caller prints to, or NULL */
    const void *source;    /* claims of this source are skipped */
    bool skips_own_claims; /* skip the claims of the caller's thread too */
    bool holds_file;       /* the caller has that FILE's lock */
    /* Flushes the partial line of a claim in this process. */
    void (*end_turn)(struct ql_contention *contention, struct ql_claim *claim);

    /* These start zeroed. */
    bool is_refused; /* another process's text must go first, and the stream neither has room nor blocks */
    bool has_ticket;
    unsigned ticket;   /* the table's count of contentions, as this one began */
    uint64_t began_us; /* the start of the first wait */
};

/* Afterwards each claim that is older than the call is gone or belongs to a racer. Hold no writer's lock. */
void ql_resolve_claims(struct ql_contention *contention);
/* Whether the claim's owner has printed since the contention began. */
bool ql_has_printed(const struct ql_contention *contention, const struct ql_claim_slot *slot);

/* Whether the writer's thread waits for a processor or for a FILE's lock. Opens a file in /proc. */
bool ql_is_stalled(const struct ql_writer *writer);
/* Saves the addresses of the FILEs' locks at start-up. The host may later reassign `stdout` and free that FILE. */
void ql_races_begin(void);

#endif
