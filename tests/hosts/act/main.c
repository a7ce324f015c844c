/*
 * A host that does what its arguments say, one step each:
 *
 *     act 'out half a line' 'threads 2 {' 'err thread %t' '}' join abort
 *
 * A step that ends in { governs the steps up to its }. In a step, %i is the round of the nearest `repeat`, %t the
 * number of the thread or child, %p the pid and %0 a NUL. The verbs are listed at the end of each file in this folder.
 */
#include "act.h"

enum { EXPANDED_BYTES = 256, NUMBER_BYTES = 24 };

static char *add_number(char *end, long number)
{
    long unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        *end++ = (char)('0' + number / unit % 10);
    return end;
}

static void expand(struct step *step, char buffer[EXPANDED_BYTES])
{
    char *end = buffer;
    for (const char *at = step->text; *at; at++) {
        CHECK(end + NUMBER_BYTES < buffer + EXPANDED_BYTES);
        if (*at != '%' || !at[1] || !strchr("itp0", at[1]))
            *end++ = *at;
        else if (*++at == '0')
            *end++ = '\0';
        else
            end = add_number(end, *at == 'p' ? getpid() : (*at == 'i' ? step->block.round : step->block.member));
    }
    *end = '\0';
    step->text = buffer;
    step->length = (size_t)(end - buffer);
}

static void perform(struct step *step)
{
    static const struct verb *const tables[] = {printing_verbs,   thread_verbs, process_verbs,
                                                descriptor_verbs, signal_verbs, machine_verbs};
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct verb *verb = tables[i]; verb->name; verb++)
            if (verb->name[0] == step->text[0] && take_word(step, verb->name)) {
                verb->perform(step);
                return;
            }
    broken(__FILE__, __LINE__, step->text);
}

void play(struct block block)
{
    for (char **next = block.steps; !ends_block(*next); next = step_after(next)) {
        char buffer[EXPANDED_BYTES];
        struct step step = {*next, strlen(*next), {next + 1, block.round, block.member}};
        if (strchr(step.text, '%'))
            expand(&step, buffer);
        perform(&step);
    }
}

int main(int count, char **arguments)
{
    CHECK(count > 0);
    prepare_cues();
    find_own_path();
    play((struct block){arguments + 1, 0, 0});
    return 0;
}
