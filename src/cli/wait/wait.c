/* quietlog wait: polls a run until it ends, prints a given line, or goes silent. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/calendar.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "cli/runs/state.h"
#include "cli/wait/line.h"
#include "cli/wait/silence.h"
#include "job/destination.h"
#include "rules/statement.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/os.h"

enum { POLL_MS = 100, FOLDER_POLL_MS = 500, START_POLL_MS = 20, START_TIMEOUT_MS = 2000, US_PER_MS = 1000 };
enum { STILL_WAITING = -1 };

enum { FOR, SILENT };
static const struct ql_option own_options[] = {
    [FOR] = {"for", "PATTERN", "wait for a line that matches this regular expression, even a hidden one", 0},
    [SILENT] = {"silent", "TIME", "wait until some rank has printed nothing for TIME, such as 90s, 10m or 2h", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "wait",
    .usage = "[RUN] [--for PATTERN] [--silent TIME]",
    .description =
        "Waits until a job ends, prints a given line (--for) or goes silent (--silent), and prints what happened.\n"
        "Of the lines printed before the wait began, --for sees only each rank's last.\n"
        "\n" QL_RUN_HELP
        "A folder also works from another machine. The default is the latest run in QUIETLOG_DIR or ./quietlog-logs,\n"
        "or else your only live run. For a job that you just started with `&`, pass $!.\n"
        "\n"
        "Exit status: 0 if the job succeeded, 1 if it failed. With --for or --silent: 0 if that happened, 1 if the\n"
        "job ended first. 2 on error, or if the job left no record of how it ended.\n",
    .examples = "quietlog wait logs --for 'loss nan' && scancel $JOB\n"
                "quietlog wait 4711 --silent 10m && quietlog why 4711\n"
                "quietlog wait logs || sbatch job.sh\n",
    .options = own_options,
};

struct waiting {
    struct ql_choice choice;
    struct ql_awaited_line line;
    uint64_t silence_ms; /* 0 without --silent */
    bool has_printed_caveat;
};

static bool is_running(struct ql_choice *choice)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    bool result = ql_diagnose_choice(choice, NULL, &arena).ending == QL_RUNNING;
    ql_arena_release(&arena);
    return result;
}

static bool runs_in_cwd(const struct ql_live_run *run)
{
    char path[sizeof "/proc/2147483647/cwd"];
    struct stat run_cwd;
    struct stat own_cwd;
    snprintf(path, sizeof path, "/proc/%d/cwd", run->first_pid);
    return stat(path, &run_cwd) == 0 && stat(".", &own_cwd) == 0 &&
           ql_identity_of(&run_cwd) == ql_identity_of(&own_cwd);
}

/* Without a name, only a run in this directory is accepted: a run elsewhere may be an unrelated job. */
static bool choose_if_running(struct ql_choice *choice, const char *name)
{
    ql_mute_errors(true);
    bool is_chosen =
        ql_choose_run(choice, name, QL_THE_LIVE_RUN) && (name || runs_in_cwd(choice->run)) && is_running(choice);
    /* A run that started just after the live runs were listed was found only by its folder, so list them again. */
    if (is_chosen && !choice->run) {
        char *folder = ql_format("%s", choice->folder);
        ql_choice_release(choice);
        is_chosen = ql_choose_run(choice, folder, QL_THE_LIVE_RUN);
        free(folder);
    }
    ql_mute_errors(false);
    if (!is_chosen)
        ql_choice_release(choice);
    return is_chosen;
}

/* A job that was just started with & may not be visible yet, and `latest` is still the previous run. */
static bool await_start(struct ql_choice *choice, const char *name)
{
    for (uint64_t deadline_ms = ql_steady_ms() + START_TIMEOUT_MS; ql_steady_ms() < deadline_ms;) {
        if (choose_if_running(choice, name ? name : ql_default_directory()) ||
            (!name && choose_if_running(choice, NULL)))
            return true;
        ql_sleep_us((uint64_t)START_POLL_MS * US_PER_MS);
    }
    return false;
}

/* From another machine, a silent job cannot be distinguished from a killed one, so the wait continues. */
static bool has_ended(const struct ql_diagnosis *diagnosis)
{
    return diagnosis->ending != QL_RUNNING && !diagnosis->may_go_on;
}

static int report_end(const struct waiting *waiting, const struct ql_diagnosis *diagnosis)
{
    const char *folder = waiting->choice.folder ? waiting->choice.folder : "no folder";
    if (waiting->line.grep || waiting->silence_ms) {
        ql_error("the run ended before %s (%s, %s)", waiting->line.grep ? "a line matched" : "any rank went silent",
                 ql_ending_name(diagnosis->ending), folder);
        return QL_EXIT_FAILURE;
    }
    if (diagnosis->ending == QL_ENDING_UNKNOWN) {
        ql_error("the run has left no record of how it ended (%s)", folder);
        return QL_EXIT_TROUBLE;
    }
    bool has_failed = diagnosis->ending == QL_FAILED;
    fputs(ql_ending_name(diagnosis->ending), stdout);
    if (has_failed && diagnosis->status.length) {
        fputs(": ", stdout);
        ql_print_sanitized(stdout, diagnosis->status, QL_ANY_WIDTH);
    }
    putchar('\n');
    return has_failed;
}

/* Reads the ending before checking for the line, so that a line printed just before the end is not missed. */
static int poll_run(struct waiting *waiting, uint64_t waited_ms)
{
    struct ql_choice *choice = &waiting->choice;
    if (!choice->folder && ql_shared_folder())
        choice->folder = ql_format("%s", ql_shared_folder());
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_diagnosis diagnosis = ql_diagnose_choice(choice, NULL, &arena);
    int status = STILL_WAITING;
    if (waiting->line.request && ql_line_report(&waiting->line, choice, &diagnosis, &arena))
        status = 0;
    else if (has_ended(&diagnosis))
        status = report_end(waiting, &diagnosis);
    else if (waiting->silence_ms)
        status = ql_silence_report(&diagnosis, waiting->silence_ms, waited_ms, &arena) ? 0 : STILL_WAITING;
    if (status == STILL_WAITING && diagnosis.may_go_on && !waiting->has_printed_caveat) {
        ql_error("%.*s", QL_SPAN_ARGS(diagnosis.caveat));
        waiting->has_printed_caveat = true;
    }
    ql_arena_release(&arena);
    return status;
}

/* Blocks the signals that would kill this process, so that the request can be withdrawn first. */
static sigset_t block_fatal_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t blocked;
    struct sigaction action;
    sigemptyset(&blocked);
    for (size_t i = 0; i < QL_COUNT(fatal); i++)
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&blocked, fatal[i]);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return blocked;
}

/* Returns false if a blocked signal arrived. The signal stays pending. */
static bool pause_for(uint64_t pause_ms, const sigset_t *blocked)
{
    int signal = sigtimedwait(blocked, NULL, &(struct timespec){.tv_nsec = (long)(pause_ms * QL_NS_PER_MS)});
    if (signal > 0)
        raise(signal);
    return signal <= 0;
}

static int wait_while_running(struct waiting *waiting)
{
    if (waiting->silence_ms && !ql_silence_is_detectable(&waiting->choice))
        return QL_EXIT_TROUBLE;
    uint64_t pause_ms = waiting->choice.run ? POLL_MS : FOLDER_POLL_MS;
    uint64_t waited_ms = 0;
    sigset_t blocked = block_fatal_signals();
    int status = STILL_WAITING;
    if (!waiting->line.grep || ql_line_request(&waiting->line, &waiting->choice))
        while ((status = poll_run(waiting, waited_ms)) == STILL_WAITING && pause_for(pause_ms, &blocked))
            waited_ms += pause_ms;
    ql_line_withdraw(&waiting->line, &waiting->choice);
    sigprocmask(SIG_UNBLOCK, &blocked, NULL);
    return status == STILL_WAITING ? QL_EXIT_TROUBLE : status;
}

/* A run that has already ended gives only its ending, never a line: it may be the job before the intended one. */
static int wait_for(struct waiting *waiting, const char *name)
{
    struct ql_choice *choice = &waiting->choice;
    struct ql_arena arena = ql_arena_on(&ql_os);
    enum ql_default_run default_run =
        access(ql_default_directory(), F_OK) == 0 ? QL_THE_LATEST_FOLDER : QL_THE_LIVE_RUN;
    int status = QL_EXIT_TROUBLE;
    if (await_start(choice, name)) {
        status = wait_while_running(waiting);
    } else if (ql_choose_run(choice, name, default_run)) {
        struct ql_diagnosis diagnosis = ql_diagnose_choice(choice, NULL, &arena);
        status = has_ended(&diagnosis) ? report_end(waiting, &diagnosis) : wait_while_running(waiting);
    }
    ql_arena_release(&arena);
    ql_choice_release(choice);
    return status;
}

int ql_wait_command(char **arguments)
{
    ql_set_failure_statuses(QL_EXIT_USAGE, QL_EXIT_TROUBLE);
    struct waiting waiting = {0};
    bool given[SILENT + 1] = {0};
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS; given[option] = true) {
        if (given[option])
            ql_usage_error(syntax.command, "--%s is given twice%s", own_options[option].name,
                           option == FOR ? "; join the patterns with |" : "");
        if (option == FOR)
            waiting.line.grep = ql_grep_new(syntax.command, own_options[FOR].name, options.value);
        else if (!ql_parse_period(ql_span_of(options.value), &waiting.silence_ms))
            ql_usage_error(syntax.command, "--silent takes a time such as 90s, 10m or 2h, not \"%s\"", options.value);
    }
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "expected one run, but got %d; quote a pattern that contains spaces",
                       options.operand_count);
    int status = wait_for(&waiting, options.operands[0]);
    if (waiting.line.grep)
        ql_grep_release(waiting.line.grep);
    return status;
}
