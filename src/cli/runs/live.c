#include "cli/runs/live.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "cli/common/console.h"
#include "job/destination.h"
#include "lifecycle/run_end.h"
#include "shm/counters.h"
#include "shm/header.h"
#include "shm/members.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"
#include "sys/process.h"

enum { MIN_ID_DIGITS = 4 };

static struct ql_live_run *add_run(struct ql_live_runs *live, struct ql_live_run run)
{
    live->runs = ql_check_alloc(realloc(live->runs, (live->count + 1) * sizeof run));
    live->runs[live->count] = run;
    return &live->runs[live->count++];
}

static bool read_memory(void *context)
{
    struct ql_live_runs *live = context;
    uint64_t now_ns = ql_wall_ns();
    const char *folder = ql_shared_folder();
    add_run(live, (struct ql_live_run){
                      .id = ql_shared_id(),
                      .first_pid = ql_shared_first_pid(),
                      .age_seconds = (now_ns - ql_min(ql_shared_started_ns(), now_ns)) / QL_NS_PER_SECOND,
                      .command = ql_shared_get(QL_COMMAND_TEXT, &live->arena),
                      .shown = ql_lines_shown(),
                      .hidden = ql_counters_sum(QL_WAS_HIDDEN),
                      .folder = folder ? ql_check_alloc(ql_arena_copy(&live->arena, ql_span_of(folder))) : NULL,
                      .is_shell = *ql_shared_word(QL_RUN_IS_SHELL),
                  });
    return true;
}

/* Returns false if the process is in no run. Members map the run's file with PROT_NONE; watchers do not. */
static bool read_maps(ql_span maps, struct ql_live_run *run)
{
    bool has_library = false;
    *run = (struct ql_live_run){0};
    while (maps.length) {
        ql_span line = ql_span_split(&maps, '\n');
        ql_span name = ql_span_base_name(line);
        uint64_t id;
        has_library |= ql_span_starts(name, "libquietlog.so");
        if (ql_shared_parse_name(name, &id) && ql_span_contains(line, " ---s ")) {
            run->id = id;
            return true;
        }
    }
    return has_library;
}

static bool is_member(int pid, const struct ql_process *process, struct ql_live_run *run)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    /* The library is inactive in the quietlog command, and under QUIETLOG=0. */
    bool result = read_maps(ql_process_file(pid, "maps", &arena), run) &&
                  (run->id || (strcmp(process->name, "quietlog") != 0 &&
                               !ql_span_in_list(QL_SPAN("QUIETLOG=0"), ql_process_file(pid, "environ", &arena), '\0')));
    ql_arena_release(&arena);
    return result;
}

static bool read_process(const char *name, void *context)
{
    struct ql_live_runs *live = context;
    uint64_t number;
    struct stat status;
    struct ql_process process;
    struct ql_live_run found;
    char path[40];
    if (!ql_span_to_number(ql_span_of(name), &number))
        return true;
    int pid = (int)number;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if (ql_stat(path, &status) < 0 || status.st_uid != geteuid() || !ql_process_read(pid, &process) ||
        !is_member(pid, &process, &found))
        return true;
    size_t place = 0;
    while (place < live->count && (!found.id || live->runs[place].id != found.id))
        place++;
    /* The run started after /dev/shm was listed, or its memory is in another container's /dev/shm. */
    if (place == live->count && found.id)
        return true;
    struct ql_live_run *run = place < live->count ? &live->runs[place] : add_run(live, found);
    run->pids = ql_check_alloc(realloc(run->pids, (run->process_count + 1) * sizeof pid));
    run->pids[run->process_count++] = pid;
    uint64_t now = ql_ticks_since_boot();
    uint64_t age_seconds = (now - ql_min(process.start_ticks, now)) / QL_TICKS_PER_SECOND;
    if (!run->id) {
        run->first_pid = pid;
        run->age_seconds = age_seconds;
        run->command = ql_process_file(pid, "cmdline", &live->arena);
    }
    return true;
}

static int by_age(const void *left, const void *right)
{
    const struct ql_live_run *a = left;
    const struct ql_live_run *b = right;
    return a->age_seconds != b->age_seconds ? (a->age_seconds > b->age_seconds ? -1 : 1) : a->first_pid - b->first_pid;
}

void ql_live_runs_read(struct ql_live_runs *live)
{
    *live = (struct ql_live_runs){.arena = ql_arena_on(&ql_os)};
    ql_shared_sweep(ql_recover_killed_run);
    ql_shared_each(read_memory, live);
    ql_each_entry("/proc", read_process, live);
    live->ticks = ql_ticks_since_boot();
    if (live->count)
        qsort(live->runs, live->count, sizeof live->runs[0], by_age);
}

void ql_live_runs_release(struct ql_live_runs *live)
{
    for (size_t i = 0; i < live->count; i++)
        free(live->runs[i].pids);
    free(live->runs);
    ql_arena_release(&live->arena);
}

const struct ql_live_run *ql_live_run_in(const struct ql_live_runs *live, const char *folder)
{
    struct stat wanted;
    struct stat status;
    for (size_t i = 0; i < live->count && ql_stat(folder, &wanted) == 0; i++)
        if (live->runs[i].folder && ql_stat(live->runs[i].folder, &status) == 0 &&
            ql_identity_of(&status) == ql_identity_of(&wanted))
            return &live->runs[i];
    return NULL;
}

static const struct ql_live_run *run_of_process(const struct ql_live_runs *live, int pid)
{
    for (size_t i = 0; i < live->count; i++)
        for (size_t k = 0; k < live->runs[i].process_count; k++)
            if (live->runs[i].pids[k] == pid)
                return &live->runs[i];
    /* The first process may have ended, or be a shell that ran `quietlog env`. */
    for (size_t i = 0; i < live->count; i++)
        if (live->runs[i].first_pid == pid)
            return &live->runs[i];
    return NULL;
}

const struct ql_live_run *ql_live_run_named(const struct ql_live_runs *live, const char *name)
{
    const struct ql_live_run *found = NULL;
    uint64_t number;
    if (ql_span_to_number(ql_span_of(name), &number) && number && number <= INT_MAX) {
        /* A static program cannot load the library, so try its ancestors. */
        struct ql_process process;
        for (int pid = (int)number; !(found = run_of_process(live, pid)) && ql_process_read(pid, &process);)
            pid = process.parent;
        if (found && !found->is_shell)
            return found;
        found = NULL;
    }
    for (size_t i = 0; i < live->count && strlen(name) >= MIN_ID_DIGITS; i++) {
        char id[20];
        snprintf(id, sizeof id, "%016lx", live->runs[i].id);
        if (!live->runs[i].id || !ql_span_starts(ql_span_of(id), name))
            continue;
        if (found)
            return NULL;
        found = &live->runs[i];
    }
    return found;
}
