#include "cli/runs/wordings.h"

#include <unistd.h>

#include "cli/common/console.h"
#include "config/discovery.h"
#include "config/load.h"
#include "job/settings.h"
#include "sys/os.h"

static struct ql_wordings *read_wordings(void)
{
    const char *const *environment = (const char *const *)environ;
    static struct ql_arena arena;
    struct ql_settings settings;
    arena = ql_arena_on(&ql_os);
    ql_settings_read(&settings, environment);
    struct ql_rules_request request = {
        .inline_rules = settings.inline_rules,
        .files = settings.rules,
        .found_file = settings.rules ? NULL : ql_discover_rules(".", environment, &arena, NULL),
        .directory = ".",
        .packs = ql_lean_packs,
    };
    struct ql_loaded_rules *rules = ql_must_have(ql_rules_load(&request));
    ql_check_patterns(&rules->set, false);
    if (rules->set.problems)
        ql_error("%s; looking for the cause with the built-in rules only", rules->set.problems->message);
    return ql_must_have(ql_wordings_new(rules->set.problems ? NULL : &rules->set, false, &arena));
}

struct ql_wordings *ql_users_wordings(void)
{
    static struct ql_wordings *wordings;
    return wordings ? wordings : (wordings = read_wordings());
}
