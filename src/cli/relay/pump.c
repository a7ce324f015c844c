#include "cli/relay/pump.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/relay/helper.h"
#include "job/run.h"
#include "lifecycle/exit.h"
#include "lifecycle/fork.h"
#include "output/input.h"
#include "sys/process.h"

/* No event reports a change of a pty's modes, a blocked reader or a continued program, so the pump polls for them. */
enum { POLL_INTERVAL_MS = 40 };
/* Indexes into the poll set. SOURCES and OUTERS have one entry for each stream. */
enum { CHANNEL, RESIZES, SOURCES, OUTERS = SOURCES + 2, WATCHED_COUNT = OUTERS + 2 };

struct pump {
    int channel; /* -1 once the program has ended, or the relay was killed */
    int resizes;
    pid_t program;
    bool relay_is_stopped;
    struct ql_relayed *streams;
    bool forwards_input[2];
};

static bool is_live_terminal(const struct ql_relayed *stream)
{
    return stream->source >= 0 && stream->is_terminal;
}

static bool has_sources(const struct pump *pump)
{
    return pump->streams[0].source >= 0 || pump->streams[1].source >= 0;
}

static int watch_resizes(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    return ql_move_above_stderr(signalfd(-1, &set, SFD_NONBLOCK));
}

/* Sends a second SIGWINCH, because the terminal's own may reach the program before the pty has the new size. */
static void copy_sizes(const struct pump *pump)
{
    bool has_changed = false;
    for (int i = 0; i < 2; i++)
        has_changed |= is_live_terminal(&pump->streams[i]) && ql_pty_copy_size(&pump->streams[i].pty);
    if (has_changed)
        kill(0, SIGWINCH);
    struct signalfd_siginfo info;
    while (read(pump->resizes, &info, sizeof info) > 0)
        continue;
}

static void record_program_end(const struct pump *pump)
{
    int status = ql_helper_receive(pump->channel, -1);
    int number = ql_helper_receive(pump->channel, -1);
    if (number != QL_NO_ANSWER)
        ql_record_end((struct ql_exit){status, number});
}

static void handle_request(struct pump *pump)
{
    int request = ql_helper_receive(pump->channel, -1);
    pump->relay_is_stopped = request == QL_PROGRAM_HAS_STOPPED;
    if (request == QL_RELAY_HAS_RESUMED)
        return;
    bool is_over = !pump->relay_is_stopped;
    ql_relayed_drain(&pump->streams[0]);
    ql_relayed_drain(&pump->streams[1]);
    if (request == QL_PROGRAM_HAS_ENDED)
        record_program_end(pump);
    else if (request == QL_NO_ANSWER) /* The relay was killed, and its program with it. */
        ql_record_end((struct ql_exit){.signal = SIGKILL});
    bool has_lost = pump->streams[0].has_lost_output || pump->streams[1].has_lost_output;
    bool ends = is_over && !has_sources(pump);
    ql_helper_send(pump->channel, (has_lost ? QL_OUTPUT_WAS_LOST : 0) | (ends ? QL_PUMP_ENDS : 0));
    if (is_over) {
        close(pump->channel);
        pump->channel = -1;
    }
}

static void sync_terminals(struct pump *pump)
{
    copy_sizes(pump);
    for (int i = 0; i < 2; i++) {
        struct ql_relayed *stream = &pump->streams[i];
        if (is_live_terminal(stream))
            ql_pty_copy_modes(&stream->pty);
        pump->forwards_input[i] = is_live_terminal(stream) && ql_pty_has_reader(&stream->pty);
    }
}

/*
 * Shows a partial line as a prompt if the program seems to wait for input. A line editor's echo must not lag.
 * Returns whether the caller must call ql_input_wait_end.
 */
static bool begin_wait_for_input(const struct pump *pump, bool is_idle)
{
    for (int i = 0; i < 2 && ql_state.may_have_prompt; i++) {
        const struct ql_relayed *stream = &pump->streams[i];
        if (is_live_terminal(stream) &&
            (ql_pty_is_noncanonical(&stream->pty) ||
             (is_idle && (pump->forwards_input[i] || ql_pty_real_has_reader(&stream->pty))))) {
            ql_input_wait_begin(stream->outer);
            return true;
        }
    }
    return false;
}

static void serve_stream(struct pump *pump, int index, const struct pollfd *watched)
{
    struct ql_relayed *stream = &pump->streams[index];
    short outer_events = watched[OUTERS + index].revents;
    if (watched[SOURCES + index].revents || stream->holds_cr)
        ql_relayed_transfer(stream);
    if (stream->source < 0)
        return;
    if (outer_events & (POLLERR | POLLHUP))
        ql_relayed_end(stream);
    else if ((outer_events & POLLIN) && (pump->forwards_input[index] = ql_pty_has_reader(&stream->pty)))
        ql_pty_forward_input(&stream->pty);
}

/* A SIGCONT sent to the program's pid does not reach the relay, which stopped together with the program. */
static void resume_relay_with_program(const struct pump *pump)
{
    struct ql_process program;
    if (ql_process_read(pump->program, &program) && program.state != 'T')
        kill(program.parent, SIGCONT);
}

/* Returns false if the poll timed out. */
static bool serve(struct pump *pump)
{
    struct pollfd watched[WATCHED_COUNT] = {
        [CHANNEL] = {pump->channel, POLLIN, 0}, [RESIZES] = {pump->resizes, POLLIN, 0}};
    bool has_terminal = false;
    for (int i = 0; i < 2; i++) {
        const struct ql_relayed *stream = &pump->streams[i];
        watched[SOURCES + i] = (struct pollfd){stream->source, POLLIN, 0};
        watched[OUTERS + i] =
            (struct pollfd){stream->source < 0 ? -1 : stream->outer, pump->forwards_input[i] ? POLLIN : 0, 0};
        has_terminal |= is_live_terminal(stream);
    }
    int ready = poll(watched, WATCHED_COUNT, has_terminal || pump->relay_is_stopped ? POLL_INTERVAL_MS : -1);
    if (watched[RESIZES].revents)
        copy_sizes(pump);
    serve_stream(pump, 0, watched);
    serve_stream(pump, 1, watched);
    if (watched[CHANNEL].revents)
        handle_request(pump);
    else if (pump->relay_is_stopped)
        resume_relay_with_program(pump);
    return ready > 0;
}

void ql_pump(int channel, pid_t program, struct ql_relayed_pair *pair)
{
    struct pump pump = {.channel = channel, .program = program, .resizes = watch_resizes(), .streams = pair->streams};
    ql_run.pid = getpid();
    ql_traits.is_relay = true;
    ql_traits.relays_one_stream = pair->is_merged;
    ql_traits.relayed_pid = program;
    ql_activate(NULL);
    bool has_stderr = true;
    for (bool was_busy = true; pump.channel >= 0 || has_sources(&pump);) {
        if (!was_busy)
            sync_terminals(&pump);
        bool awaits_input = begin_wait_for_input(&pump, !was_busy);
        was_busy = serve(&pump);
        if (awaits_input)
            ql_input_wait_end();
        /* The reader of stderr must not wait for a daemon that has kept only stdout. */
        if (pump.channel < 0 && !pair->is_merged && pair->streams[0].source >= 0 && pair->streams[1].source < 0 &&
            has_stderr) {
            ql_point_to_null(STDERR_FILENO);
            has_stderr = false;
        }
    }
    ql_process_end((struct ql_exit){0});
    _exit(0);
}
