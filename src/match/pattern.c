#include "match/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/hash.h"

enum {
    HEADER_BYTES = 16,
    MAX_GROUPS = 24,
    JIT_STACK_START_BYTES = 32 * 1024,
    JIT_STACK_MAX_BYTES = 512 * 1024,
    INTERPRETER_HEAP_KIB = 2048,
};

/*
 * PCRE2's step limit restarts at each position, so the limit does not bound time. A short line first gets a few steps
 * without reading the clock. A long line, or a match that needs more steps, is timed. A slow or undecided match adds
 * strikes and every match removes one, so only a pattern that keeps being slow is retired.
 */
enum {
    UNTIMED_MAX_BYTES = 1024,
    UNTIMED_STEPS = 1000,
    TIMED_STEPS_TIMES_BYTES = 40 * 1000 * 1000,
    TIMED_MIN_STEPS = 20 * 1000,
    SLOW_NS = 2 * 1000 * 1000,
    VERY_SLOW_NS = 50 * 1000 * 1000,
    STRIKES_WHEN_SLOW = 16,
    STRIKES_WHEN_VERY_SLOW = 64,
    STRIKES_TO_RETIRE = 128,
};

static void *compiler_alloc(size_t bytes, void *context)
{
    struct ql_compiler *compiler = context;
    size_t size_class = 5;
    while (size_class < QL_COUNT(compiler->free_blocks) && ((size_t)1 << size_class) < bytes)
        size_class++;
    if (size_class == QL_COUNT(compiler->free_blocks))
        return NULL;
    void **block = compiler->free_blocks[size_class];
    if (block) {
        compiler->free_blocks[size_class] = *block;
        return block;
    }
    size_t *header = ql_arena_alloc(compiler->arena, HEADER_BYTES + ((size_t)1 << size_class));
    if (!header)
        return NULL;
    *header = size_class;
    return (char *)header + HEADER_BYTES;
}

static void *header_of(void *memory)
{
    return (char *)memory - HEADER_BYTES;
}

static void compiler_free(void *memory, void *context)
{
    struct ql_compiler *compiler = context;
    if (!memory)
        return;
    size_t size_class = *(size_t *)header_of(memory);
    *(void **)memory = compiler->free_blocks[size_class];
    compiler->free_blocks[size_class] = memory;
}

static pcre2_code *compile(struct ql_compiler *compiler, const struct ql_pattern_text *source, int *error,
                           size_t *error_offset)
{
    pcre2_general_context *memory = pcre2_general_context_create(compiler_alloc, compiler_free, compiler);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    pcre2_code *code = NULL;
    *error = PCRE2_ERROR_NOMEMORY;
    *error_offset = 0;
    if (context) {
        uint32_t options = source->literal ? PCRE2_LITERAL : PCRE2_NEVER_UTF | PCRE2_NEVER_UCP;
        pcre2_set_newline(context, PCRE2_NEWLINE_LF);
        code = pcre2_compile((PCRE2_SPTR)source->text.bytes, source->text.length,
                             options | (source->nocase ? PCRE2_CASELESS : 0), error, error_offset, context);
    }
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
    return code;
}

static void compile_for_matching(void *argument)
{
    struct ql_pattern *pattern = argument;
    struct ql_compiler *compiler = pattern->compiler;
    int error;
    size_t size = 0;
    if (pattern->code || pattern->chain)
        return;
    pattern->chain = compiler->scanner ? ql_chain_compile(pattern->source, compiler->arena) : NULL;
    pcre2_code *code = pattern->chain ? NULL : compile(compiler, pattern->source, &error, &size);
    if (!code)
        return;
    pattern->is_jitted = !compiler->without_jit && pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0 &&
                         pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size) == 0 && size > 0;
    pattern->next_compiled = compiler->compiled;
    compiler->compiled = pattern;
    atomic_store(&pattern->code, code);
}

void ql_compiler_release(struct ql_compiler *compiler)
{
    for (struct ql_pattern *pattern = compiler->compiled; pattern; pattern = pattern->next_compiled)
        pcre2_code_free(atomic_load(&pattern->code));
    compiler->compiled = NULL;
}

void ql_pattern_init(struct ql_pattern *pattern, const struct ql_pattern_text *source, struct ql_compiler *compiler)
{
    *pattern = (struct ql_pattern){.source = source, .compiler = compiler};
}

bool ql_pattern_find_error(const struct ql_pattern_text *source, struct ql_compiler *compiler,
                           struct ql_pattern_error *details)
{
    if (!source->text.length || ql_chain_compile(source, compiler->arena))
        return false;
    int error;
    pcre2_code *code = compile(compiler, source, &error, &details->offset);
    if (code) {
        pcre2_code_free(code);
        return false;
    }
    PCRE2_UCHAR cause[200];
    pcre2_get_error_message(error, cause, sizeof cause);
    struct ql_text reason = QL_TEXT(details->reason);
    ql_text_format(&reason, "%s; put a backslash before a special character that is meant as text", (char *)cause);
    return true;
}

static void check_pattern(struct ql_ruleset *set, struct ql_compiler *compiler, const struct ql_rule *rule,
                          const struct ql_pattern_text *source)
{
    struct ql_pattern_error details;
    if (ql_pattern_find_error(source, compiler, &details))
        ql_ruleset_add_problem(
            set, &rule->source, ql_pattern_position(source, details.offset), "%s%s", details.reason,
            source == &rule->pattern ? ", or match plain text with a rule such as: drop \"TEXT\" literal" : "");
}

void ql_check_patterns(struct ql_ruleset *set)
{
    struct ql_arena arena = ql_arena_on(set->arena->platform);
    struct ql_compiler compiler = {.arena = &arena};
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next) {
        if (rule->from_pack)
            continue;
        check_pattern(set, &compiler, rule, &rule->pattern);
        check_pattern(set, &compiler, rule, &rule->block_pattern);
    }
    ql_arena_release(&arena);
}

/* The contexts and the match data fit in the scratch itself. Only the interpreter's frames need platform memory. */
static void *scratch_alloc(size_t bytes, void *context)
{
    struct ql_match_scratch *scratch = context;
    size_t rounded = (bytes + HEADER_BYTES - 1) & ~(size_t)(HEADER_BYTES - 1);
    if (rounded <= sizeof scratch->small_blocks - scratch->small_bytes_used) {
        scratch->small_bytes_used += rounded;
        return scratch->small_blocks + scratch->small_bytes_used - rounded;
    }
    size_t *header = scratch->platform->alloc_memory(HEADER_BYTES + bytes);
    if (!header)
        return NULL;
    *header = HEADER_BYTES + bytes;
    return (char *)header + HEADER_BYTES;
}

static void scratch_free(void *memory, void *context)
{
    struct ql_match_scratch *scratch = context;
    if (memory && (uintptr_t)memory - (uintptr_t)scratch->small_blocks >= sizeof scratch->small_blocks)
        scratch->platform->free_memory(header_of(memory), *(size_t *)header_of(memory));
}

static pcre2_match_context *new_match_context(pcre2_general_context *memory)
{
    pcre2_match_context *context = pcre2_match_context_create(memory);
    if (context) {
        pcre2_set_match_limit(context, UNTIMED_STEPS);
        pcre2_set_heap_limit(context, INTERPRETER_HEAP_KIB);
    }
    return context;
}

__attribute__((noinline)) static bool prepare_scratch(struct ql_match_scratch *scratch,
                                                      const struct ql_platform *platform)
{
    scratch->platform = platform;
    scratch->small_bytes_used = 0;
    pcre2_general_context *memory = pcre2_general_context_create(scratch_alloc, scratch_free, scratch);
    scratch->untimed_context = new_match_context(memory);
    scratch->timed_context = new_match_context(memory);
    /* PCRE2's default is 32 KiB of the caller's stack, which small threads do not have. */
    scratch->jit_stack = pcre2_jit_stack_create(JIT_STACK_START_BYTES, JIT_STACK_MAX_BYTES, memory);
    pcre2_jit_stack_assign(scratch->untimed_context, NULL, scratch->jit_stack);
    pcre2_jit_stack_assign(scratch->timed_context, NULL, scratch->jit_stack);
    scratch->data = pcre2_match_data_create(MAX_GROUPS, memory);
    return scratch->data != NULL;
}

void ql_match_scratch_release(struct ql_match_scratch *scratch)
{
    pcre2_match_data_free(scratch->data);
    pcre2_jit_stack_free(scratch->jit_stack);
    scratch->data = scratch->jit_stack = NULL;
}

static int run(const struct ql_pattern *pattern, const pcre2_code *code, struct ql_subject subject,
               const struct ql_match_scratch *scratch, pcre2_match_context *context)
{
    PCRE2_SPTR text = (PCRE2_SPTR)subject.text.bytes;
    uint32_t options = subject.is_truncated ? PCRE2_NOTEOL : 0;
    if (pattern->is_jitted && scratch->jit_stack)
        return pcre2_jit_match(code, text, subject.text.length, 0, options, scratch->data, context);
    return pcre2_match(code, text, subject.text.length, 0, options | PCRE2_NO_JIT, scratch->data, context);
}

__attribute__((noinline)) static int run_timed(struct ql_pattern *pattern, const pcre2_code *code,
                                               struct ql_subject subject, const struct ql_match_scratch *scratch)
{
    uint32_t steps = (uint32_t)(TIMED_STEPS_TIMES_BYTES / (subject.text.length + 40));
    pcre2_set_match_limit(scratch->timed_context, steps > TIMED_MIN_STEPS ? steps : TIMED_MIN_STEPS);
    uint64_t started_ns = scratch->platform->thread_cpu_ns();
    int result = run(pattern, code, subject, scratch, scratch->timed_context);
    uint64_t spent_ns = scratch->platform->thread_cpu_ns() - started_ns;
    if (spent_ns > SLOW_NS || result < PCRE2_ERROR_NOMATCH)
        atomic_fetch_add(&pattern->strikes, spent_ns > VERY_SLOW_NS ? STRIKES_WHEN_VERY_SLOW : STRIKES_WHEN_SLOW + 1);
    return result;
}

__attribute__((noinline)) static enum ql_match match_with_pcre2(struct ql_pattern *pattern, struct ql_subject subject,
                                                                struct ql_match_scratch *scratch)
{
    unsigned strikes = atomic_load_explicit(&pattern->strikes, memory_order_relaxed);
    if (strikes >= STRIKES_TO_RETIRE)
        return QL_RETIRED;
    if (strikes)
        atomic_compare_exchange_weak(&pattern->strikes, &strikes, strikes - 1);

    const pcre2_code *code = atomic_load_explicit(&pattern->code, memory_order_acquire);
    if (!code || (!scratch->data && !prepare_scratch(scratch, pattern->compiler->arena->platform)))
        return QL_UNDECIDED;

    int result = PCRE2_ERROR_MATCHLIMIT;
    if (subject.text.length <= UNTIMED_MAX_BYTES)
        result = run(pattern, code, subject, scratch, scratch->untimed_context);
    if (result < PCRE2_ERROR_NOMATCH)
        result = run_timed(pattern, code, subject, scratch);
    if (result < 0)
        return result == PCRE2_ERROR_NOMATCH ? QL_NO_MATCH : QL_UNDECIDED;
    scratch->group_count = (result ? (size_t)result : MAX_GROUPS) - 1;
    scratch->match_start = ql_min(pcre2_get_ovector_pointer(scratch->data)[0], subject.text.length);
    return QL_MATCH;
}

enum ql_match ql_pattern_match(struct ql_pattern *pattern, struct ql_subject subject, struct ql_match_scratch *scratch)
{
    if (!pattern->chain && !pattern->code)
        pattern->compiler->arena->platform->exclusively(compile_for_matching, pattern);
    const struct ql_chain *chain = pattern->chain;
    if (!chain)
        return match_with_pcre2(pattern, subject, scratch);
    scratch->group_count = 0;
    scratch->match_start = ql_chain_find(chain, pattern->compiler->scanner, subject.text, subject.is_truncated);
    return scratch->match_start == QL_NOT_FOUND ? QL_NO_MATCH : QL_MATCH;
}

uint64_t ql_match_hash_groups(const struct ql_match_scratch *scratch, ql_span text)
{
    uint64_t hash = 0;
    for (size_t group = 1; group <= scratch->group_count; group++) {
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(scratch->data) + 2 * group;
        hash = ql_hash_span(hash, ql_span_from(ql_span_first(text, bounds[1]), bounds[0]));
    }
    return hash;
}
