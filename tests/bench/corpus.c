/*
 * Writes the benchmark's rules and lines into the working directory, always the same:
 *   N.rules, N.patterns   N = 10, 100 or 1000 rules: three or four words with \d+ and .* between them
 *   shown.txt             lines of about 100 bytes that no rule matches
 *   hidden.txt            lines that one of the first 100 rules matches
 *   mixed.txt             one of those in four
 *   flood.txt             one hidden line again and again, with other digits
 *   kineto.txt            the three stages that PyTorch's profiler announces, again and again
 *   warnings.txt          one logged warning, with other numbers
 * Six in ten of a rule's words are ones that the shown lines are made of.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RULES = 1000, MAX_WORDS = 4, LINES = 4096, LINE_BYTES = 96, COMMON_PERCENT = 60 };
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char *const common[] = {
    "step",       "epoch",     "loss",     "batch",    "train",     "model",    "layer",    "tensor", "device",
    "memory",     "bytes",     "worker",   "thread",   "stream",    "kernel",   "buffer",   "cache",  "shard",
    "sample",     "token",     "weight",   "gradient", "optimizer", "schedule", "learning", "rate",   "accuracy",
    "validate",   "loading",   "saving",   "finished", "started",   "waiting",  "using",    "found",  "total",
    "average",    "elapsed",   "seconds",  "queue",    "request",   "response", "dataset",  "image",  "label",
    "forward",    "backward",  "update",   "metric",   "result",    "config",   "process",  "rank",   "group",
    "local",      "global",    "input",    "output",   "shape",     "size",     "length",   "index",  "value",
    "checkpoint", "iteration", "allocate", "compile",  "graph",     "node",     "with",     "from",   "after",
};
static const char *const rare[] = {
    "deprecated", "fallback",   "registered", "ignoring",  "skipping", "unsupported", "heuristic",   "workspace",
    "autotune",   "plugin",     "factory",    "duplicate", "obsolete", "disabled",    "hostname",    "affinity",
    "topology",   "descriptor", "primitive",  "reorder",   "profiler", "collection",  "initializer", "stride",
    "contiguous", "pinned",     "fragment",   "throttled", "retrying", "heartbeat",   "watchdog",    "rendezvous",
    "handshake",  "codec",      "extraneous", "marker",    "palette",  "locale",      "numa",        "ptxas",
};
static const char *const joints[] = {" ", " \\d+ ", " .* ", " \\d+ "};

struct rule {
    const char *words[MAX_WORDS];
    const char *joints[MAX_WORDS];
    size_t word_count;
};

static struct rule rules[RULES];

static size_t below(size_t bound)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % bound;
}

static FILE *create(const char *name)
{
    FILE *file = fopen(name, "w");
    if (!file) {
        perror(name);
        exit(1);
    }
    return file;
}

static void finish(FILE *file)
{
    if (fclose(file) != 0) {
        perror("corpus");
        exit(1);
    }
}

static void write_rules(size_t count)
{
    char name[32];
    snprintf(name, sizeof name, "%zu.rules", count);
    FILE *as_rules = create(name);
    snprintf(name, sizeof name, "%zu.patterns", count);
    FILE *as_patterns = create(name);
    for (const struct rule *rule = rules; rule < rules + count; rule++) {
        char pattern[200];
        int length = 0;
        for (size_t i = 0; i < rule->word_count; i++)
            length += snprintf(pattern + length, sizeof pattern - (size_t)length, "%s%s", i ? rule->joints[i] : "",
                               rule->words[i]);
        fprintf(as_rules, "drop \"%s\"\n", pattern);
        fprintf(as_patterns, "%s\n", pattern);
    }
    finish(as_rules);
    finish(as_patterns);
}

/* Stricter than the pattern, which also asks for what stands between the words. */
static bool has_words_in_order(const char *line, const struct rule *rule)
{
    for (size_t i = 0; line && i < rule->word_count; i++)
        line = strstr(line, rule->words[i]);
    return line != NULL;
}

struct line {
    char text[2 * LINE_BYTES];
    size_t length;
};

#define APPEND(line, ...) \
    ((line)->length +=    \
     (size_t)snprintf((line)->text + (line)->length, sizeof(line)->text - (line)->length, __VA_ARGS__))

static struct line make_line(const struct rule *matching)
{
    struct line line = {.length = 0};
    APPEND(&line, "2026-03-14 %02zu:%02zu:%02zu,%03zu INFO ", below(24), below(60), below(60), below(1000));
    for (size_t i = 0; matching && i < matching->word_count; i++) {
        if (i && matching->joints[i][1])
            APPEND(&line, " %zu", below(100000));
        APPEND(&line, " %s", matching->words[i]);
    }
    while (line.length < LINE_BYTES) {
        if (below(4))
            APPEND(&line, " %s", common[below(COUNT(common))]);
        else
            APPEND(&line, " %zu", below(100000));
    }
    return line;
}

static struct line make_shown_line(void)
{
    for (;;) {
        struct line line = make_line(NULL);
        size_t i = 0;
        while (i < RULES && !has_words_in_order(line.text, &rules[i]))
            i++;
        if (i == RULES)
            return line;
    }
}

static void write_flood(struct line line)
{
    FILE *flood = create("flood.txt");
    for (size_t i = 0; i < LINES; i++) {
        for (char *c = line.text; *c; c++)
            if (*c >= '0' && *c <= '9')
                *c = (char)('0' + below(10));
        fprintf(flood, "%s\n", line.text);
    }
    finish(flood);
}

static void write_real_floods(void)
{
    static const char *const stages[] = {"312] Completed Stage: Warm Up", "318] Completed Stage: Collection",
                                         "322] Completed Stage: Post Processing"};
    FILE *kineto = create("kineto.txt");
    FILE *warnings = create("warnings.txt");
    for (size_t i = 0; i < LINES; i++) {
        fprintf(kineto, "STAGE:2026-03-14 09:%02zu:%02zu 4711:4711 ActivityProfilerController.cpp:%s\n", i / 600,
                i / 10 % 60, stages[i % COUNT(stages)]);
        fprintf(warnings,
                "2026-03-14 09:%02zu:%02zu,%03zu WARNING data.loader: image %zu of shard %zu has no labels, so it is "
                "left out\n",
                i / 600, i / 10 % 60, i * 97 % 1000, below(100000), below(512));
    }
    finish(kineto);
    finish(warnings);
}

int main(void)
{
    for (struct rule *rule = rules; rule < rules + RULES; rule++) {
        rule->word_count = 3 + below(2);
        for (size_t i = 0; i < rule->word_count; i++) {
            rule->words[i] = below(100) < COMMON_PERCENT ? common[below(COUNT(common))] : rare[below(COUNT(rare))];
            rule->joints[i] = joints[below(COUNT(joints))];
        }
    }
    for (size_t count = 10; count <= RULES; count *= 10)
        write_rules(count);
    FILE *shown = create("shown.txt");
    FILE *hidden = create("hidden.txt");
    FILE *mixed = create("mixed.txt");
    for (size_t i = 0; i < LINES; i++) {
        struct line wanted = make_shown_line();
        struct line noise = make_line(&rules[below(100)]);
        fprintf(shown, "%s\n", wanted.text);
        fprintf(hidden, "%s\n", noise.text);
        fprintf(mixed, "%s\n", i % 4 ? wanted.text : noise.text);
    }
    finish(shown);
    finish(hidden);
    finish(mixed);
    write_flood(make_line(&rules[below(100)]));
    write_real_floods();
    return 0;
}
