#include "config/discovery.h"

#include "job/environment.h"
#include "sys/files.h"

/* Anyone may leave a file in a shared working directory, and it could hide errors. So could their link. */
static enum ql_discovery look_at(const char *path, bool owner_matters)
{
    if (ql_lstat(path, &(struct stat){0}) < 0)
        return QL_ABSENT;
    return owner_matters && ql_belongs_to_another(path) ? QL_OWNED_BY_ANOTHER : QL_CHOSEN;
}

const char *ql_discover_rules(const char *directory, const char *const *environment, struct ql_arena *arena,
                              void (*tell)(const char *path, enum ql_discovery finding))
{
    ql_span configuration = ql_variable(environment, "XDG_CONFIG_HOME");
    ql_span home = ql_variable(environment, "HOME");
    const char *users = NULL;
    if (ql_span_starts(configuration, "/"))
        users = ql_arena_join(arena, configuration, QL_SPAN("/quietlog/rules"));
    else if (ql_span_starts(home, "/"))
        users = ql_arena_join(arena, home, QL_SPAN("/.config/quietlog/rules"));
    const char *places[] = {ql_arena_join(arena, ql_span_of(directory), QL_SPAN("/quietlog.rules")), users,
                            "/etc/quietlog/rules"};
    for (size_t i = 0; i < QL_COUNT(places); i++) {
        if (!places[i])
            continue;
        enum ql_discovery finding = look_at(places[i], i == 0);
        if (tell)
            tell(places[i], finding);
        if (finding == QL_CHOSEN)
            return places[i];
    }
    return "";
}
