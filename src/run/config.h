/* The rules in force in this process, and their replacement when a file is edited. */
#ifndef QL_RUN_CONFIG_H
#define QL_RUN_CONFIG_H

#include "engine/engine.h"
#include "run/load.h"

struct ql_config {
    struct ql_loaded_rules *rules;
    struct ql_engine *engine;
    unsigned users; /* under ql_exclusively */
};

/* NULL while nothing is filtered. Compare with it freely; use only one that ql_config_swap gave. */
extern _Atomic(struct ql_config *) ql_current_config;

/* Whether its rules have from=. */
extern atomic_bool ql_config_needs_origin;

/* Loads the rules at first need, and looks for edits now and then. Cheap enough for every write. */
void ql_config_refresh(void);

/*
 * Replaces `*held` by the current config. `carry_over`, if given, runs while both are alive, unless one is NULL.
 */
void ql_config_swap(struct ql_config **held, void (*carry_over)(void *context, const struct ql_engine *engine),
                    void *context);
/* If the fork caught another thread at exclusive work, the child leaves its config where it lies and loads anew. */
void ql_config_after_fork(bool was_mid_change);

/* What this run's settings ask for. */
struct ql_rules_request ql_config_request(void);
/*
 * For the process that starts a run, before ql_run_publish: reports what is wrong at once, and prepares the
 * environment for what the rules need. With the default pack alone it does nothing, so that start-up stays cheap.
 */
void ql_config_prepare_run(void);

/* Called inside exclusive work, after an edit took effect. */
extern void (*ql_config_on_edit)(const struct ql_config *config);

#endif
