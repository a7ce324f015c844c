/* patter SEED [in-handler]: prints random lines and fragments in several ways, the same for each seed. */
#include <signal.h>

#include "host.h"

enum { STEPS = 3000 };
enum voice { WRITE_OUT, WRITE_ERR, FWRITE_ERR, FPUTS_ERR, FLUSHED_OUT, VOICE_COUNT };

/* Each # becomes a digit. */
static const char *const messages[] = {
    "noise ## of #, for the same old reason\n",
    "noise ## of #, for the same old reason\n",
    "step ### loss 0.###\n",
    "retry # went wrong\n",
    "head of a block #\n",
    "WARNING:loader:image ## has no labels\n",
    "the cache is still cold\n",
    "Traceback (most recent call last):\n  File \"a.py\", line #, in f\nValueError: bad\n",
    "\x1b[31mnoise ## in red\x1b[0m\n",
    "\r #0%|===   | #/10 [00:0#<00:01, 9.9it/s]",
    "an unfinished line ",
    "\n",
};

static unsigned seed;
static FILE *buffered; /* not stdout, whose writer is the thread's own, but no handler's */

static size_t below(size_t bound)
{
    return (size_t)rand_r(&seed) % bound;
}

static void say(enum voice voice, const char *text)
{
    if (voice == WRITE_OUT || voice == WRITE_ERR)
        put(voice == WRITE_OUT ? STDOUT_FILENO : STDERR_FILENO, text);
    else if (voice == FWRITE_ERR)
        CHECK(fwrite(text, 1, strlen(text), stderr) == strlen(text));
    else
        CHECK(fputs(text, voice == FPUTS_ERR ? stderr : buffered) >= 0 && fflush(buffered) == 0);
}

static void say_in_fragments(enum voice voice, const char *text, size_t longest)
{
    for (char fragment[128]; *text; text += strlen(fragment)) {
        snprintf(fragment, sizeof fragment, "%.*s", (int)(longest - below(longest / 2)), text);
        errno = EDOM;
        say(voice, fragment);
        CHECK(errno == EDOM || voice == FLUSHED_OUT);
    }
}

static void patter(int signal_number)
{
    (void)signal_number;
    enum voice voice = WRITE_OUT;
    const char *message = messages[0];
    for (int step = 0; step < STEPS; step++) {
        char text[128];
        voice = below(30) ? voice : (enum voice)below(VOICE_COUNT);
        message = below(3) ? message : messages[below(COUNT(messages))];
        for (size_t i = 0; i <= strlen(message); i++)
            text[i] = (char)(message[i] == '#' ? '0' + (int)below(10) : message[i]);
        say_in_fragments(voice, text, below(4) ? 2 * sizeof text : 2 + below(20));
    }
    for (voice = WRITE_OUT; voice < VOICE_COUNT; voice++)
        say(voice, "the end\n");
}

int main(int argc, char **argv)
{
    CHECK(argc > 1 && (buffered = fdopen(STDOUT_FILENO, "w")));
    seed = (unsigned)strtoul(argv[1], NULL, 10);
    if (argc == 2)
        patter(0);
    else
        CHECK(signal(SIGUSR1, patter) != SIG_ERR && raise(SIGUSR1) == 0);
    return 0;
}
