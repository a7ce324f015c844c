#include "folder/git.h"

#include "folder/reftable.h"
#include "sys/files.h"

enum { MAX_REFS_BYTES = 64 * 1024 * 1024 };

static ql_span path_in(ql_span directory, ql_span name, struct ql_arena *arena)
{
    if (ql_span_starts(name, "/"))
        return ql_span_of(ql_arena_copy(arena, name));
    return ql_span_of(ql_arena_join(arena, ql_span_of(ql_arena_join(arena, directory, QL_SPAN("/"))), name));
}

static ql_span read_in(ql_span directory, ql_span name, struct ql_arena *arena)
{
    return ql_span_trim(ql_read_file(path_in(directory, name, arena).bytes, MAX_REFS_BYTES, arena));
}

/* In a worktree or submodule, .git is a file that points at the real directory. */
static ql_span git_directory_of(ql_span directory, struct ql_arena *arena)
{
    ql_span pointer = read_in(directory, QL_SPAN(".git"), arena);
    if (ql_span_take(&pointer, "gitdir: "))
        return path_in(directory, pointer, arena);
    return path_in(directory, QL_SPAN(".git"), arena);
}

/* Tables are listed oldest first, and the newest entry for a reference wins. False if there are no reftables. */
static bool find_in_reftables(ql_span git_directory, ql_span reference, ql_span *value, struct ql_arena *arena)
{
    ql_span directory = path_in(git_directory, QL_SPAN("reftable"), arena);
    ql_span list = read_in(directory, QL_SPAN("tables.list"), arena);
    *value = QL_SPAN("");
    for (ql_span rest = list; rest.length;) {
        ql_span path = path_in(directory, ql_span_split(&rest, '\n'), arena);
        ql_reftable_find(ql_read_file(path.bytes, MAX_REFS_BYTES, arena), reference, value, arena);
    }
    return list.length > 0;
}

static ql_span read_reference(ql_span directory, ql_span reference, struct ql_arena *arena)
{
    ql_span value;
    /* In a repository with reftables, the file HEAD is only a dummy. */
    return find_in_reftables(directory, reference, &value, arena) ? value : read_in(directory, reference, arena);
}

static ql_span resolve(ql_span git_directory, ql_span reference, struct ql_arena *arena)
{
    ql_span common = read_in(git_directory, QL_SPAN("commondir"), arena);
    common = common.length ? path_in(git_directory, common, arena) : git_directory;
    ql_span loose = read_reference(common, reference, arena);
    if (loose.length)
        return loose;
    for (ql_span packed = read_in(common, QL_SPAN("packed-refs"), arena); packed.length;) {
        ql_span name = ql_span_split(&packed, '\n');
        ql_span commit = ql_span_split(&name, ' ');
        if (ql_span_equal(name, reference))
            return commit;
    }
    return QL_SPAN("");
}

bool ql_git_read_head(const char *directory, struct ql_git_head *head, struct ql_arena *arena)
{
    for (ql_span current = ql_span_of(directory);; current = ql_span_directory(current), current.length--) {
        ql_span git_directory = git_directory_of(current, arena);
        ql_span text = read_reference(git_directory, QL_SPAN("HEAD"), arena);
        *head = (struct ql_git_head){text, QL_SPAN("")};
        ql_span reference = text;
        if (ql_span_take(&reference, "ref: ")) {
            head->commit = resolve(git_directory, reference, arena);
            if (ql_span_take(&reference, "refs/heads/"))
                head->branch = reference;
        }
        if (text.length || !ql_span_directory(current).length)
            return text.length > 0;
    }
}
