/* The only user of PCRE2. Patterns are compiled at first use; matching never calls malloc and needs little stack. */
#ifndef QL_MATCH_PATTERN_H
#define QL_MATCH_PATTERN_H

#include <stdatomic.h>

#include "match/chain.h"

/* Owns the compiled form of a ruleset's patterns. Modified only inside the platform's `exclusively`. */
struct ql_compiler {
    struct ql_arena *arena;
    const struct ql_scanner *scanner; /* NULL leaves every pattern to PCRE2 */
    struct ql_pattern *compiled;
    void *free_blocks[32]; /* PCRE2's freed blocks, one list for each power-of-two size */
    bool without_jit;      /* use PCRE2's interpreter, as happens anyway where executable memory is denied */
};

struct ql_pattern {
    const struct ql_pattern_text *source;
    struct ql_compiler *compiler;
    struct ql_pattern *next_compiled;
    _Atomic(const struct ql_chain *) chain; /* either `chain` or `code` is set at first use */
    _Atomic(void *) code;
    atomic_uint strikes;
    bool is_jitted;
};

/* One thread's working memory; starts zeroed. */
struct ql_match_scratch {
    const struct ql_platform *platform;
    void *data;
    void *untimed_context;
    void *timed_context;
    void *jit_stack;
    size_t match_start; /* offset of the last match */
    size_t group_count;
    size_t small_bytes_used;
    _Alignas(16) char small_blocks[1280];
};

enum ql_match {
    QL_NO_MATCH,
    QL_MATCH,
    QL_UNDECIDED, /* the match ran out of steps, stack or memory */
    QL_RETIRED,   /* the pattern was slow or undecided too often, and this process no longer tries it */
};

struct ql_subject {
    ql_span text;
    bool is_truncated; /* the line continues beyond `text`, so `$` does not match */
};

void ql_pattern_init(struct ql_pattern *pattern, const struct ql_pattern_text *source, struct ql_compiler *compiler);
enum ql_match ql_pattern_match(struct ql_pattern *pattern, struct ql_subject subject, struct ql_match_scratch *scratch);
/* Hashes the values that the last match captured. */
uint64_t ql_match_hash_groups(const struct ql_match_scratch *scratch, ql_span text);
void ql_match_scratch_release(struct ql_match_scratch *scratch);
/* Frees the JIT's machine code. All other memory is freed with the arena. */
void ql_compiler_release(struct ql_compiler *compiler);

/* Compiles every pattern but the packs', and adds the errors to the ruleset's problems. Needs a large stack. */
void ql_check_patterns(struct ql_ruleset *set);

struct ql_pattern_error {
    char reason[300];
    size_t offset;
};

/* Returns true, and describes the error, if the pattern does not compile. */
bool ql_pattern_find_error(const struct ql_pattern_text *source, struct ql_compiler *compiler,
                           struct ql_pattern_error *details);

#endif
