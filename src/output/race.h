/*
 * Tells writers that race from writers that take turns.
 *
 * A writer that finds another's unfinished line on its log has a choice. If it prints past that line, both lines stay
 * whole, but the order changes. That is right only if the host gave the two no order. Writers that take turns never
 * print at the same time, so the writer waits. If the line's owner prints meanwhile, they race. If not, the owner may
 * be waiting for this very write, and its line goes out first. A wrong "turn" only tears a line, as the host alone
 * would.
 *
 * Waiting is rationed as a debt that time repays. Waits in vain are charged to the log, and grow shorter as its
 * allowance runs out. Waits that prove a race are charged to the waiter, which in debt passes known racers unasked.
 */
#ifndef QL_OUTPUT_RACE_H
#define QL_OUTPUT_RACE_H

#include "output/writer.h"

struct ql_contention {
    struct ql_author *author; /* the caller */
    int fd;
    ql_fd_class class;
    uint32_t log;          /* whose claims are met: that descriptor's, or QL_STDOUT_BUFFER */
    const FILE *file;      /* that the caller prints to, or NULL */
    const void *source;    /* claims of this source are not in the way */
    bool skips_own_claims; /* nor are those of the caller's thread */
    bool holds_file;       /* the caller has that FILE's lock */
    /* Sends the unfinished line of a claim in this process ahead. */
    void (*end_turn)(struct ql_contention *contention, struct ql_claim *claim);

    /* These start zeroed. */
    bool is_refused; /* another process's text must go first, and the stream neither has room nor blocks */
    bool has_ticket;
    unsigned ticket;
    uint64_t began_us; /* its first wait */
};

/* With no writer locked. Each claim that is older than the call is then settled, or is a racer's. */
void ql_resolve_claims(struct ql_contention *contention);
/* Whether the claim's owner has printed since the meeting began. */
bool ql_has_printed(const struct ql_contention *contention, const struct ql_claim_slot *slot);

/* Whether the writer's thread waits for a processor, or for its turn at a FILE. It opens a file in /proc. */
bool ql_is_stalled(const struct ql_writer *writer);
/* Notes where the FILEs' locks are. The host may later point `stdout` at a FILE, and free that. */
void ql_races_begin(void);

#endif
