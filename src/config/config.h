/* This process's active rules, and reloading them when a file is edited. */
#ifndef QL_CONFIG_CONFIG_H
#define QL_CONFIG_CONFIG_H

#include "config/load.h"
#include "config/waits.h"
#include "judge/engine.h"

struct ql_config {
    struct ql_loaded_rules *rules;
    struct ql_engine *engine;
    struct ql_wait *waits;
    unsigned users; /* a reference count, changed under ql_exclusively */
};

/* NULL while nothing is filtered. Safe to compare; dereference only a config from ql_config_swap. */
extern _Atomic(struct ql_config *) ql_current_config;

/* What the active rules need from the write path. Readable without holding a config. */
enum { QL_NEEDS_CALLERS = 1, QL_NEEDS_NAMES = 2, QL_NEEDS_FILES = 4, QL_NEEDS_THREADS_APART = 8 };
extern atomic_uint ql_config_needs;

/* Loads the rules at first need, and polls for edits twice a second. Cheap enough for every write. */
void ql_config_refresh(void);
/* Whether ql_config_refresh has work to do. */
bool ql_config_is_due(void);
/* The ql_steady_ms time of the next poll. Adding rules to the run brings it forward. */
uint64_t ql_config_due_ms(void);
/* Makes the next refresh rebuild the rules, after the rank has changed. Call inside exclusive work. */
void ql_config_invalidate(void);

/* Replaces `*held` by the current config. If neither is NULL, `carry_over` (optional) runs while both are alive. */
void ql_config_swap(struct ql_config **held, void (*carry_over)(void *context, const struct ql_engine *engine),
                    void *context);
/* Call after a jump or cancellation out of a refresh. */
void ql_config_recover(void);
/* If another thread was in exclusive work at the fork, the child leaks its config and loads the rules again. */
void ql_config_after_fork(bool was_mid_change);

struct ql_rules_request ql_config_request(void);

/* Set when this process activates rules that are new to the run. The code that acts on it clears it. */
extern atomic_bool ql_config_was_edited;

#endif
