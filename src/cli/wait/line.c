#include "cli/wait/line.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "cause/record.h"
#include "cli/add/change.h"
#include "cli/common/console.h"
#include "cli/common/text.h"
#include "folder/wait_answers.h"
#include "line/line.h"
#include "shm/answers.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/process.h"

/* Waiters with the same id share a host and a pid namespace, so they can check each other's pids. */
static uint64_t pid_namespace_id(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct stat space = {0};
    gethostname(host, HOST_NAME_MAX);
    ql_stat("/proc/self/ns/pid", &space);
    return ql_hash_span(space.st_ino, ql_span_of(host));
}

static void remove_request(const struct ql_choice *choice, ql_span request)
{
    char *line = ql_format("%.*s", QL_SPAN_ARGS(request));
    struct ql_change_result result = ql_change_waits(choice, QL_REMOVE_ADDED, line);
    free(result.rules);
    free(result.problem);
    free(line);
    if (choice->folder) {
        char *path = ql_format(QL_ANSWER_PATH, choice->folder, ql_wait_id(request));
        ql_remove_file(path);
        free(path);
    }
}

/* `waiter` starts with a pid, a dot and a time at which that process ran. */
static bool has_exited(ql_span waiter)
{
    uint64_t pid;
    uint64_t ticks;
    return ql_span_take_number(&waiter, &pid) && ql_span_take(&waiter, ".") && ql_span_take_number(&waiter, &ticks) &&
           !ql_process_is_alive((int)pid, ticks);
}

/* Removes the requests of killed waiters, as each costs the job a match per line. Returns how many remain. */
static size_t sweep_waits(const struct ql_choice *choice, const char *own_start)
{
    struct ql_change_result listed = ql_change_waits(choice, QL_LIST_ADDED, "");
    size_t count = 0;
    for (ql_span rest = ql_span_of(listed.rules); rest.length;) {
        ql_span request = ql_span_split(&rest, '\n');
        ql_span waiter = request;
        if (ql_span_take(&waiter, own_start) && has_exited(waiter))
            remove_request(choice, request);
        else
            count++;
    }
    free(listed.rules);
    free(listed.problem);
    return count;
}

/* The waiter creates the file, because an NFS client would cache the file's absence for up to a minute. */
static int make_answer_file(struct ql_awaited_line *awaited, const char *folder)
{
    if (!folder || awaited->answer_path)
        return 0;
    awaited->answer_path = ql_format(QL_ANSWER_PATH, folder, awaited->id);
    int fd = ql_open(awaited->answer_path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    ql_close(fd);
    return fd < 0 ? fd : 0;
}

static bool can_receive_answer(struct ql_awaited_line *awaited, const struct ql_choice *choice)
{
    int result = make_answer_file(awaited, choice->folder);
    if ((choice->run && ql_answers_are_possible()) || (choice->folder && result == 0))
        return true;
    if (result < 0)
        ql_error("cannot write to %s: %s", choice->folder, ql_error_text(result));
    else
        ql_error("the job cannot report a match: /dev/shm is full, and the run has no folder");
    return false;
}

bool ql_line_request(struct ql_awaited_line *awaited, const struct ql_choice *choice)
{
    char *start = ql_format(QL_WAIT_MARK "%lx.", pid_namespace_id());
    ql_span pattern = awaited->grep->pattern.source->text;
    awaited->request = ql_format("%s%d.%lu \"%.*s\"", start, getpid(), ql_ticks_since_boot(), QL_SPAN_ARGS(pattern));
    awaited->id = ql_wait_id(ql_span_of(awaited->request));
    bool has_room = sweep_waits(choice, start) < QL_MAX_WAITS;
    free(start);
    if (!has_room)
        ql_error("this run already has %d `wait --for` commands, the limit; join patterns with |", QL_MAX_WAITS);
    if (!has_room || !can_receive_answer(awaited, choice))
        return false;
    struct ql_change_result result = ql_change_waits(choice, QL_ADD, awaited->request);
    bool is_added = result.rules;
    if (result.problem)
        ql_error("%s", result.problem);
    free(result.rules);
    free(result.problem);
    return is_added;
}

/*
 * A rank may have printed the line before it received the request. After the first poll, skip ranks that are still
 * printing: they do their own matching, and their last line may be partial.
 */
static bool find_last_line(struct ql_awaited_line *awaited, const struct ql_diagnosis *diagnosis, ql_span *line)
{
    enum { SURELY_WHOLE_BYTES = QL_KEPT_BYTES - QL_KEPT_NAME_BYTES - sizeof(uint32_t) };
    bool is_first_poll = !awaited->has_polled;
    awaited->has_polled = true;
    for (const struct ql_rank_state *rank = diagnosis->ranks; rank < diagnosis->ranks + diagnosis->rank_count; rank++) {
        *line = rank->last_line;
        struct ql_subject subject = {*line, line->length > SURELY_WHOLE_BYTES};
        if (line->length && (is_first_poll || rank->silent_seconds || rank->has_ended) &&
            ql_grep_match(awaited->grep, subject) == QL_MATCH)
            return true;
    }
    return false;
}

static bool find_line(struct ql_awaited_line *awaited, const struct ql_choice *choice,
                      const struct ql_diagnosis *diagnosis, struct ql_arena *arena, ql_span *line)
{
    if (choice->run && ql_answer_get(awaited->id, line))
        return true;
    make_answer_file(awaited, choice->folder);
    ql_span written = choice->folder ? ql_read_file(awaited->answer_path, QL_HELD_BYTES, arena) : QL_SPAN("");
    *line = ql_span_first(written, ql_span_find_byte(written, '\n'));
    return line->length < written.length || find_last_line(awaited, diagnosis, line);
}

bool ql_line_report(struct ql_awaited_line *awaited, const struct ql_choice *choice,
                    const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    ql_span line;
    if (!find_line(awaited, choice, diagnosis, arena, &line))
        return false;
    /* A script gets the exact bytes, whatever its locale. */
    if (isatty(STDOUT_FILENO))
        ql_print_sanitized(stdout, line, QL_ANY_WIDTH);
    else
        ql_print_span(stdout, line);
    putchar('\n');
    return true;
}

void ql_line_withdraw(struct ql_awaited_line *awaited, const struct ql_choice *choice)
{
    if (awaited->request)
        remove_request(choice, ql_span_of(awaited->request));
    free(awaited->request);
    free(awaited->answer_path);
}
