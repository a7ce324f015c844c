#include "support/launch.h"

#include "support/outcome.h"
#include "support/world.h"

#include <stdlib.h>
#include <string.h>

const char *rules_path(void)
{
    return home_path("test.rules");
}

static size_t length_of(const char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

const char *const *joined(const char *const *first, const char *const *second)
{
    size_t split = length_of(first);
    size_t length = split + length_of(second);
    const char **both = (const char **)scratch_memory((length + 1) * sizeof *both);
    for (size_t i = 0; i < length; i++)
        both[i] = i < split ? first[i] : second[i - split];
    return both;
}

const char *const *with_host_path(const char *const *argv)
{
    return joined(ARGS(host_path(argv[0])), argv + 1);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_emulated(const launch *how)
{
    return emulator() && (starts_with(how->argv[0], host_path("")) || strcmp(how->argv[0], command_path()) == 0);
}

const char *const *launch_arguments(const launch *how)
{
    if (!is_emulated(how)) {
        if (how->preload)
            need_native(formatted("the library cannot be loaded into %s", how->argv[0]));
        return how->argv;
    }
    const char *const *prefix = NULL;
    char *rest = (char *)formatted("%s", emulator());
    for (const char *word; (word = strtok_r(rest, " ", &rest));)
        prefix = joined(prefix, ARGS(word));
    /* In the environment, the emulator itself would try to load it. */
    if (how->preload)
        prefix = joined(prefix, ARGS("-E", formatted("LD_PRELOAD=%s", how->preload)));
    return joined(prefix, how->argv);
}

static bool is_set_in(const char *const *list, const char *entry)
{
    const char *name = copied(entry, strcspn(entry, "=") + 1).data;
    for (size_t i = 0; i < length_of(list); i++)
        if (starts_with(list[i], name))
            return true;
    return false;
}

const char *const *launch_environment(const launch *how)
{
    const char *const *defaults = ENV(formatted("PATH=%s", getenv("PATH")), formatted("HOME=%s", home_path("")),
                                      formatted("TMPDIR=%s", home_path("")), "LC_ALL=C.UTF-8", "TERM=xterm");
    if (how->rules)
        defaults = joined(defaults, ENV(formatted("QUIETLOG_RULES=%s", rules_path())));
    if (how->preload && !is_emulated(how))
        defaults = joined(defaults, ENV(formatted("LD_PRELOAD=%s", how->preload)));

    const char *const *all = how->env;
    for (; *defaults; defaults++)
        if (!is_set_in(how->env, *defaults))
            all = joined(all, ENV(*defaults));
    return all;
}
