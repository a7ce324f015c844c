#include "cli/suggest_signs.h"

#include "engine/level.h"
#include "match/pattern.h"
#include "sys/os.h"

#define MEASURES                                                                                                 \
    "loss|acc|accuracy|lr|learning.rate|reward|ppl|perplexity|f1|auc|score|bleu|wer|(?-i:mAP)|iou|mse|rmse|mae|" \
    "precision|recall|norm|throughput|psnr|dice|entropy"

static const char *const sign_patterns[QL_SIGN_COUNT] = {
    [QL_SOUNDS_LIKE_ERROR] =
        "(?i)(?<!_|round-off |not an )error|_error(?![:=] ?\\d+\\.\\d)|"
        "fail|exception|fatal|panic|abort|traceback|crash|(?<!-)critical|assert|"
        "out.of.memory|outofmemory|bad_alloc|exhausted|no space left|quota exceeded|segfault|segmentation|core dump|"
        "denied|refused|timed.out|deadlock(?!s)|diverg|non-?finite|killed|stack trace|backtrace|interrupt\\b|"
        "(?<![a-z])(?:nans?|oom|died|severe|sig(?:segv|kill|abrt|bus|term|ill|fpe))(?![a-z])|"
        "(?:loss|norm|grad)\\w*\\W{1,4}(?:is )?-?inf|"
        "(?<![a-z])(?:(?:exit|return|ret) ?(?:code|status)|exited with \\w+|rc|errno|signal)\\W{1,3}[1-9]|"
        "(?:status|code|HTTP/[\\d.]+)\\W{1,3}[45]\\d\\d\\b|"
        "NCCL INFO \\S+ -> \\d|"
        /* The frames of Python, Java, JavaScript, gdb, glog and c10. */
        "File \".*\", line \\d|\\^{3}~*\\s*$|^\\s*(?:at \\S.*[(:]|Caused by|#\\d+ |@ +0x|frame #\\d)",
    [QL_SOUNDS_LIKE_TROUBLE] =
        "(?i)cannot|can't|could ?n[o']t|unable|invalid|illegal|corrupt|unreadable|unreachable|unavailable|unexpected|"
        "not found|no such|missing|broken|mismatch|overflow|timeout|exceeded|rejected|reset by|disconnected|"
        "unhealthy|unauthori[sz]ed|forbidden|giving up|gave up|terminated|"
        "(?<![a-z\\d])(?:err|bad|lost|hung|fault)(?![a-z\\d])",
    [QL_SOUNDS_LIKE_WARNING] = "(?i)warn|deprecat|retry|falling back|fallback|unsupported|not supported",
    [QL_NAMES_EXCEPTION] = "^[\\w.<>]+(?:: |$)",
    [QL_HAS_MEASURE] =
        "(?i)(?:(?<![a-z])(?:" MEASURES ")|loss)(?:[@_/]\\w{1,8}|\\d)?(?:\\W{1,4}| is | of | to )-?\\.?\\d|"
        "\\d ?(?:it|samples|tokens|tok|img|images|steps|examples)/s",
    [QL_HAS_NAMED_DECIMAL] = ("(?i)[a-z]\\w*['\"]?(?: ?[=:] ?| +)-?\\d+(?:\\.\\d++|(?=e-))(?:e[-+]\\d++)?+"
                              "(?![.\\w]| (?:[mun]?s|secs?|seconds|[kmgt]i?b)\\b)"),
    [QL_HAS_COUNTER] = "(?i)(?<![a-z])(?:step|epoch|iter|iteration|batch|episode|round|trial)s?\\W{0,4}\\d",
    [QL_HAS_PROSE] = "(?i)[a-z]{2} [a-z]+ [a-z]{2}",
    [QL_HAS_BAR] = "\u2588|\u2501|%\\||==>\\.|=\\] ",
};

/* The ends of tqdm's and Keras's frames. Keras prints four decimals, which parts them from a date that follows. */
static const char *const bar_patterns[] = {
    ", +[\\d.?]+ ?[a-zA-Z]+/[a-z]+(?:, [^]]*)?\\] *\\K",
    "s/step(?: - \\S+: -?\\d+\\.\\d{4}(?:e[-+]\\d\\d)?)* *\\K",
};

static const struct {
    const char *mark;
    const char *pattern;
} prefixes[] = {
    {"]:", "\\[\\S*\\d\\]: ?"},
    {">:", "\\[\\S*\\d\\]<\\w+>: ?"},
    {"pid=", "\\(.*?pid=.*?\\) "},
    {NULL, " *\\d+: "}, /* srun's */
};

struct recogniser {
    struct ql_pattern_text source;
    struct ql_pattern pattern;
};

/* Compiled at first need, and kept until the command ends. */
static struct ql_arena arena = {.platform = &ql_os};
static struct ql_compiler compiler = {.arena = &arena};
static struct ql_match_scratch scratch;

static enum ql_match recognise(struct recogniser *recogniser, const char *pattern, ql_span text)
{
    if (!recogniser->source.text.length) {
        recogniser->source.text = ql_span_of(pattern);
        ql_pattern_init(&recogniser->pattern, &recogniser->source, &compiler);
    }
    /* No host waits here, so a slow line is no reason to retire the pattern. */
    atomic_store_explicit(&recogniser->pattern.strikes, 0, memory_order_relaxed);
    return ql_pattern_match(&recogniser->pattern, (struct ql_subject){.text = text}, &scratch);
}

bool ql_has_sign(ql_span text, enum ql_sign sign)
{
    static struct recogniser recognisers[QL_SIGN_COUNT];
    return recognise(&recognisers[sign], sign_patterns[sign], text) != QL_NO_MATCH;
}

static ql_span take(ql_span *text, size_t length)
{
    ql_span taken = ql_span_first(*text, length);
    *text = ql_span_from(*text, length);
    return taken;
}

ql_span ql_take_bar(ql_span *text, struct ql_lead *lead)
{
    static struct recogniser recognisers[QL_COUNT(bar_patterns)];
    for (size_t i = 0; i < QL_COUNT(bar_patterns); i++) {
        if (recognise(&recognisers[i], bar_patterns[i], *text) == QL_MATCH) {
            lead->bars |= 1U << i;
            return take(text, scratch.match_start);
        }
    }
    return take(text, 0);
}

ql_span ql_take_prefix(ql_span *text, struct ql_lead *lead)
{
    ql_span prefix = take(text, text->length - ql_without_launcher_prefix(*text).length);
    bool is_numbered = ql_is_digit(ql_span_at(ql_span_trim(prefix), 0));
    for (size_t i = 0; prefix.length && i < QL_COUNT(prefixes); i++)
        if (prefixes[i].mark ? ql_span_find(prefix, ql_span_of(prefixes[i].mark)) != QL_NOT_FOUND : is_numbered)
            lead->prefixes |= 1U << i;
    return prefix;
}

void ql_add_lead_pattern(struct ql_text *pattern, struct ql_lead lead)
{
    ql_text_format(pattern, "%s", lead.bars ? "(?:^" : "^");
    for (size_t i = 0; i < QL_COUNT(bar_patterns); i++)
        if (lead.bars >> i & 1)
            ql_text_format(pattern, "|%s", bar_patterns[i]);
    ql_text_format(pattern, "%s", lead.bars ? ")" : "");
    /* Optional, because the rank that prints a line does not see the prefix that its launcher adds. */
    const char *separator = "(?:";
    for (size_t i = 0; i < QL_COUNT(prefixes); i++) {
        if (lead.prefixes >> i & 1) {
            ql_text_format(pattern, "%s%s", separator, prefixes[i].pattern);
            separator = "|";
        }
    }
    ql_text_format(pattern, "%s", lead.prefixes ? ")*" : "");
}
