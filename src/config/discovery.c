#include "config/discovery.h"

#include "job/environment.h"
#include "sys/files.h"

/* Another user could leave a file or a link in a shared working directory, and its rules could hide errors. */
static enum ql_discovery check_path(const char *path, bool owner_matters)
{
    if (ql_lstat(path, &(struct stat){0}) < 0)
        return QL_ABSENT;
    return owner_matters && ql_is_owned_by_other_user(path) ? QL_OWNED_BY_ANOTHER : QL_CHOSEN;
}

const char *ql_discover_rules(const char *directory, const char *const *environment, struct ql_arena *arena,
                              void (*report)(const char *path, enum ql_discovery finding))
{
    ql_span configuration = ql_variable(environment, "XDG_CONFIG_HOME");
    ql_span home = ql_variable(environment, "HOME");
    const char *user_file = NULL;
    if (ql_span_starts(configuration, "/"))
        user_file = ql_arena_join(arena, configuration, QL_SPAN("/quietlog/rules"));
    else if (ql_span_starts(home, "/"))
        user_file = ql_arena_join(arena, home, QL_SPAN("/.config/quietlog/rules"));
    const char *paths[] = {ql_arena_join(arena, ql_span_of(directory), QL_SPAN("/quietlog.rules")), user_file,
                           "/etc/quietlog/rules"};
    for (size_t i = 0; i < QL_COUNT(paths); i++) {
        if (!paths[i])
            continue;
        enum ql_discovery finding = check_path(paths[i], i == 0);
        if (report)
            report(paths[i], finding);
        if (finding == QL_CHOSEN)
            return paths[i];
    }
    return "";
}
