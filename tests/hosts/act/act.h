/* The steps of the host `act`. Playing one needs no malloc and little stack, so it also works in a handler. */
#ifndef TESTS_HOSTS_ACT_H
#define TESTS_HOSTS_ACT_H

#include "../host.h"

struct block {
    char **steps;
    long round;  /* %i */
    long member; /* %t */
};

struct step {
    const char *text; /* the arguments that are not yet taken */
    size_t length;
    struct block block;
};

struct verb {
    const char *name;
    void (*perform)(struct step *step);
};

extern const struct verb printing_verbs[], thread_verbs[], process_verbs[], descriptor_verbs[], signal_verbs[],
    machine_verbs[];

void play(struct block block);
void prepare_cues(void);
void find_own_path(void);

static inline bool opens_block(const char *step)
{
    size_t length = strlen(step);
    return length > 2 && strcmp(step + length - 2, " {") == 0;
}

static inline bool ends_block(const char *step)
{
    return !step || strcmp(step, "}") == 0;
}

static inline char **step_after(char **step)
{
    int depth = 0;
    do {
        CHECK(*step);
        depth += opens_block(*step) - ends_block(*step);
        step++;
    } while (depth);
    return step;
}

static inline void advance(struct step *step, size_t length)
{
    length += step->text[length] == ' ';
    step->text += length;
    step->length -= length;
}

static inline bool take_word(struct step *step, const char *word)
{
    size_t length = strcspn(step->text, " ");
    bool is_next = length == strlen(word) && strncmp(step->text, word, length) == 0;
    if (is_next)
        advance(step, length);
    return is_next;
}

static inline int take_number(struct step *step)
{
    char *end;
    long number = strtol(step->text, &end, 10);
    CHECK(end != step->text);
    advance(step, (size_t)(end - step->text));
    return (int)number;
}

#endif
