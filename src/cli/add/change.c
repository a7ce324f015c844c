#include "cli/add/change.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>

#include "cli/common/console.h"
#include "config/load.h"
#include "config/waits.h"
#include "folder/mailbox.h"
#include "match/pattern.h"
#include "shm/memory.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"

static void copy_lines(FILE *out, ql_span lines, ql_span except)
{
    while (lines.length) {
        ql_span line = ql_span_trim(ql_span_split(&lines, '\n'));
        if (line.length && !ql_span_in_list(line, except, '\n'))
            fprintf(out, "%.*s\n", QL_SPAN_ARGS(line));
    }
}

static char *apply_change(ql_span old, enum ql_added_change change, ql_span given)
{
    char *rules = NULL;
    size_t length;
    FILE *out = ql_check_alloc(open_memstream(&rules, &length));
    ql_span kept = change == QL_REPLACE_ALL ? QL_SPAN("") : old;
    copy_lines(out, kept, change == QL_REMOVE_ADDED ? given : QL_SPAN(""));
    if (change != QL_REMOVE_ADDED)
        copy_lines(out, given, kept);
    fclose(out);
    return ql_check_alloc(rules);
}

static char *validate(const char *rules)
{
    enum { SERIAL_BYTES = 32 };
    if (strlen(rules) + SERIAL_BYTES > QL_ADDED_TEXT_BYTES)
        return ql_format("the added rules would be over %d KiB; put them in a rules file", QL_ADDED_TEXT_BYTES / 1024);
    struct ql_rules_request request = {.added = ql_span_of(rules), .files = "", .packs = ql_lean_packs};
    struct ql_loaded_rules *loaded = ql_check_alloc(ql_rules_load(&request));
    ql_check_patterns(&loaded->set);
    char *problem = NULL;
    /* The job may see another file under that name, or none. */
    if (loaded->files)
        problem = ql_format("an added rule cannot include a file; add its contents instead: --inline \"$(cat FILE)\"");
    else if (loaded->set.problems)
        problem = ql_format("%s", loaded->set.problems->message);
    ql_rules_release(loaded);
    return problem;
}

static char *describe_mailbox_error(const char *folder, int error)
{
    if (error == -ENOENT)
        return ql_format("the run in %s has ended, or its quietlog is too old to be changed", folder);
    if (error == -EPERM || error == -EACCES)
        return ql_format("the run in %s is another user's, and only its owner can change it", folder);
    return ql_format("cannot read %s/" QL_MAILBOX ": %s", folder, ql_error_text(error));
}

/* Writes to shared memory and to the folder's mailbox. Either reaches this machine, so `add` works on a full disk. */
static bool deliver(const struct ql_choice *choice, const char *folder, struct ql_added added, char **problem,
                    struct ql_arena *arena)
{
    bool is_in_shared_memory = choice->run && ql_shared_put(QL_ADDED_TEXT, ql_added_encode(added, arena));
    int result = folder ? ql_mailbox_write(folder, added, arena) : 0;
    if (result < 0)
        *problem = ql_format("cannot write to %s: %s%s", folder, ql_error_text(result),
                             is_in_shared_memory ? "; the change reaches this machine only" : "");
    else if (!is_in_shared_memory && !folder)
        *problem = ql_format("/dev/shm is full; put the rules in the job's rules file instead");
    return is_in_shared_memory || !*problem;
}

enum part { RULES, WAITS };

static struct ql_change_result change_locked(const struct ql_choice *choice, enum part part,
                                             enum ql_added_change change, const char *given, struct ql_arena *arena)
{
    struct ql_added old = ql_added_from_shared(arena);
    struct ql_added mailed = {0};
    int result = choice->folder ? ql_mailbox_read(choice->folder, &mailed, arena) : 0;
    if (result < 0 && !choice->run)
        return (struct ql_change_result){NULL, describe_mailbox_error(choice->folder, result)};
    old = mailed.serial > old.serial ? mailed : old;
    size_t start = ql_waits_start(old.rules);
    ql_span parts[] = {[RULES] = ql_span_first(old.rules, start), [WAITS] = ql_span_from(old.rules, start)};
    struct ql_change_result outcome = {apply_change(parts[part], change, ql_span_of(given)), NULL};
    if (change == QL_LIST_ADDED)
        return outcome;
    parts[part] = ql_span_of(outcome.rules);
    const char *all = ql_check_alloc(ql_arena_join(arena, parts[RULES], parts[WAITS]));
    uint64_t now_ns = ql_wall_ns();
    struct ql_added added = {now_ns > old.serial ? now_ns : old.serial + 1, ql_span_of(all)};
    /* A run that has just ended has removed its mailbox. Recreating the mailbox would make the run look live. */
    const char *folder = result == -ENOENT && change == QL_REMOVE_ADDED ? NULL : choice->folder;
    outcome.problem = validate(all);
    if (outcome.problem || !deliver(choice, folder, added, &outcome.problem, arena)) {
        free(outcome.rules);
        outcome.rules = NULL;
    }
    return outcome;
}

static struct ql_change_result change_part(const struct ql_choice *choice, enum part part, enum ql_added_change change,
                                           const char *given)
{
    /* Lock out a concurrent `add`: the flock covers the mailbox, and the shared lock covers the memory. */
    int folder = choice->folder ? ql_open(choice->folder, O_RDONLY | O_DIRECTORY, 0) : -1;
    int lock;
    if (folder >= 0)
        flock(folder, LOCK_EX);
    struct ql_change_result result = {0};
    if (ql_shared_lock(&lock)) {
        struct ql_arena arena = ql_arena_on(&ql_os);
        result = change_locked(choice, part, change, given, &arena);
        ql_arena_release(&arena);
        ql_shared_unlock(lock);
    } else {
        result.problem = ql_format("cannot change the rules: a stopped or hung process holds the run's lock");
    }
    ql_close(folder);
    return result;
}

struct ql_change_result ql_change_added(const struct ql_choice *choice, enum ql_added_change change, const char *rules)
{
    return change_part(choice, RULES, change, rules);
}

struct ql_change_result ql_change_waits(const struct ql_choice *choice, enum ql_added_change change, const char *waits)
{
    return change_part(choice, WAITS, change, waits);
}
