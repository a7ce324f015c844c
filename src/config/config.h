/* The rules in force in this process, and their replacement when a file is edited. */
#ifndef QL_CONFIG_CONFIG_H
#define QL_CONFIG_CONFIG_H

#include "config/load.h"
#include "config/waits.h"
#include "judge/engine.h"

struct ql_config {
    struct ql_loaded_rules *rules;
    struct ql_engine *engine;
    struct ql_wait *waits;
    unsigned users; /* under ql_exclusively */
};

/* NULL while nothing is filtered. Compare with it freely; use only one that ql_config_swap gave. */
extern _Atomic(struct ql_config *) ql_current_config;

/* What its rules need of the write path, to be read without a writer. */
enum { QL_NEEDS_CALLERS = 1, QL_NEEDS_NAMES = 2, QL_NEEDS_FILES = 4, QL_NEEDS_THREADS_APART = 8 };
extern atomic_uint ql_config_needs;

/* Loads the rules at first need, and looks for edits now and then. Cheap enough for every write. */
void ql_config_refresh(void);
/* Whether that would do anything now. */
bool ql_config_is_due(void);
/* When it next will, on the steady clock, unless rules are added to the run. */
uint64_t ql_config_due_ms(void);
/* This process's rank has changed, so the next refresh builds the rules anew. Inside exclusive work. */
void ql_config_renew(void);

/*
 * Replaces `*held` by the current config. `carry_over`, if given, runs while both are alive, unless one is NULL.
 */
void ql_config_swap(struct ql_config **held, void (*carry_over)(void *context, const struct ql_engine *engine),
                    void *context);
/* This thread has left a refresh for good, by a jump or by cancellation. */
void ql_config_recover(void);
/* If the fork caught another thread at exclusive work, the child leaves its config where it lies and loads anew. */
void ql_config_after_fork(bool was_mid_change);

/* What this run's settings ask for. */
struct ql_rules_request ql_config_request(void);

/* Set as this process puts rules in force that are new to the run. Whoever acts on it clears it. */
extern atomic_bool ql_config_was_edited;

#endif
