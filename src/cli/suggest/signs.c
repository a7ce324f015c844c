#include "cli/suggest/signs.h"

#include "match/pattern.h"
#include "sys/os.h"

#define MEASURES                                                                                                 \
    "loss|acc|accuracy|lr|learning.rate|reward|ppl|perplexity|f1|auc|score|bleu|wer|(?-i:mAP)|iou|mse|rmse|mae|" \
    "precision|recall|norm|throughput|psnr|dice|entropy"
#define SOURCE_PLACE "\\w\\.(?:cc?|cpp|cxx|cu|h|hpp):\\d+[]:)]"

static const char *const sign_patterns[QL_SIGN_COUNT] = {
    [QL_SOUNDS_GRAVE] =
        "(?i)exception|fatal|panic|abort|traceback|crash|(?<!-)critical|assert|"
        "out.of.memory|outofmemory|bad_alloc|exhausted|no space left|quota exceeded|segfault|segmentation|core dump|"
        "deadlock(?!s)|diverg|non-?finite|killed|stack trace|backtrace|interrupt\\b|"
        "(?<![a-z])(?:nans?|oom|died|severe|sig(?:segv|kill|abrt|bus|term|ill|fpe))(?![a-z])|"
        "(?:loss|norm|grad)\\w*\\W{1,4}(?:is )?-?inf|"
        "(?<![a-z])(?:(?:exit|return|ret) ?(?:code|status)|exited with \\w+|rc|signal)\\W{1,3}[1-9]|"
        "(?:status|code|HTTP/[\\d.]+)\\W{1,3}5\\d\\d\\b|"
        "NCCL INFO \\S+ -> \\d|"
        /* The frames of Python, Java, JavaScript, gdb, glog and c10. */
        "File \".*\", line \\d|\\^{3}~*\\s*$|^\\s*(?:at \\S.*[(:]|Caused by|#\\d+ |@ +0x|frame #\\d)",
    [QL_SOUNDS_LIKE_TROUBLE] =
        "(?i)(?<!_|round-off |not an )error|_error(?![:=] "
        "?\\d+\\.\\d)|fail|denied|refused|timed.out|errno\\W{1,3}[1-9]|"
        "(?:status|code|HTTP/[\\d.]+)\\W{1,3}4\\d\\d\\b|"
        "cannot|can't|could ?n[o']t|unable|invalid|illegal|corrupt|unreadable|unreachable|unavailable|unexpected|"
        "not found|no such|missing|broken|mismatch|overflow|timeout|exceeded|rejected|reset by|disconnected|"
        "unhealthy|unauthori[sz]ed|forbidden|giving up|gave up|"
        "(?<![a-z\\d])(?:err|bad|lost|hung|fault)(?![a-z\\d])",
    [QL_SOUNDS_LIKE_WARNING] = "(?i)warn|deprecat|retry|falling back|fallback|unsupported|not supported",
    [QL_SOUNDS_LIKE_MILESTONE] =
        "(?i)(?<![a-z/_.])(?:sav(?:ed|ing)|wrote|written|new best|best (?:model|checkpoint)|early.?stop|improved|"
        "resum(?:ed|ing) (?:from|training)|checkpoint(?:ed|ing)|finish|start\\w* "
        "(?:train|eval|run)|(?:training|evaluation|validation) complete)",
    [QL_SOUNDS_LIKE_HEADING] =
        "(?i):\\s*$|^\\W*[-=*#]{3}.*[a-z]|(?<![a-z/"
        "_.])(?:valid(?:ation|ating)?|val|eval(?:uation|uating)?|test(?:ing)?|"
        "train(?:ing)?|results?|summary|report|metrics|scores?|epoch|fold|predict(?:ion|ed)|answer|truth|label|target|"
        "accuracy|precision|loss)s?(?![a-z/_]|\\.\\w)",
    [QL_HAS_MEASURE] =
        "(?i)(?:(?<![a-z])(?:" MEASURES ")|loss)(?:[@_/]\\w{1,8}|\\d)?(?:\\W{1,4}| is | of | to )-?\\.?\\d|"
        "\\d ?(?:it|samples|tokens|tok|img|images|steps|examples)/s",
    [QL_HAS_NAMED_NUMBER] = "(?i)[a-z]['\"]? ?(?:= ?|: +)-?\\d++(?![.:\\w])",
    [QL_ENDS_WITH_VALUE] = "[a-z]: +[\\w-]+(?: \\w+)?\\s*$",
    [QL_HAS_COUNTER] =
        "(?i)(?<![a-z])(?:step|epoch|iter|iteration|batch|episode|round|trial|fold|generation)s?\\W{0,4}\\d",
    [QL_HAS_PROSE] = "(?i)[a-z]{2} [a-z]+ [a-z]{2}",
    [QL_IS_BARE_CHATTER] = ("^.{0,120}(?:" SOURCE_PLACE "|(?i:debug))\\D*$"),
    [QL_HAS_SOURCE_PLACE] = ("^.{0,120}" SOURCE_PLACE),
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

unsigned ql_signs_of(ql_span text)
{
    unsigned signs = 0;
    for (enum ql_sign sign = 0; sign < QL_SIGN_COUNT; sign++)
        signs |= (unsigned)ql_has_sign(text, sign) << sign;
    return signs;
}
