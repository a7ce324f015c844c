#include "cli/relay/stream.h"

#include <errno.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/feed.h"
#include "cli/relay/helper.h"
#include "config/config.h"
#include "job/destination.h"
#include "job/run.h"
#include "output/flush.h"
#include "output/source.h"
#include "sys/files.h"

enum { CHUNK_BYTES = 64 * 1024, PTY_CAPACITY_BYTES = 128 * 1024 };

/* Relaying the streams separately loses their relative order, which only the user's own rules justify. */
static bool rules_distinguish_streams(void)
{
    const struct ql_config *config = ql_current_config;
    for (const struct ql_rule *rule = config ? config->rules->set.rules : NULL; rule; rule = rule->next)
        if (!rule->from_pack && rule->streams != QL_ALL_STREAMS)
            return true;
    return false;
}

static bool open_stream(struct ql_relayed *stream, const struct ql_destination *outer)
{
    int ends[2] = {-1, -1};
    stream->is_terminal = outer->is_terminal;
    if (stream->is_terminal) {
        stream->write_end = ql_pty_open(&stream->pty, stream->outer);
        stream->source = stream->pty.master;
    } else if (pipe(ends) == 0) {
        stream->source = ql_move_above_stderr(ends[0]);
        stream->write_end = ql_move_above_stderr(ends[1]);
    }
    if (stream->source < 0 || stream->write_end < 0)
        return false;
    struct ql_known_stream end = {ql_identity_of_fd(stream->write_end), QL_SERVES_FORWARDER, ql_log_of(outer)};
    end.roles |= stream->outer == STDOUT_FILENO ? QL_SERVES_STDOUT : QL_SERVES_STDERR;
    ql_inherited_add_stream(&ql_run.inherited, end);
    return fcntl(stream->source, F_SETFL, O_NONBLOCK) == 0;
}

bool ql_relayed_open(struct ql_relayed_pair *pair)
{
    struct ql_destination destinations[2];
    bool is_open[2];
    for (int i = 0; i < 2; i++) {
        pair->streams[i] = (struct ql_relayed){.outer = STDOUT_FILENO + i, .source = -1, .write_end = -1};
        is_open[i] = ql_destination_of(STDOUT_FILENO + i, &destinations[i]);
    }
    pair->is_merged = is_open[0] && is_open[1] && destinations[0].identity == destinations[1].identity &&
                      !rules_distinguish_streams();
    for (int i = 0; i < (pair->is_merged ? 1 : 2); i++)
        if (is_open[i] && !open_stream(&pair->streams[i], &destinations[i]))
            return false;
    if (pair->is_merged)
        ql_run_add_stream(pair->streams[0].write_end, QL_SERVES_STDERR);
    return true;
}

void ql_relayed_connect(const struct ql_relayed_pair *pair)
{
    for (int i = 0; i < 2; i++) {
        int end = pair->streams[pair->is_merged ? 0 : i].write_end;
        if (end >= 0)
            dup2(end, STDOUT_FILENO + i);
    }
}

void ql_relayed_close_write_ends(const struct ql_relayed_pair *pair)
{
    ql_close(pair->streams[0].write_end);
    ql_close(pair->streams[1].write_end);
}

void ql_relayed_close_sources(const struct ql_relayed_pair *pair)
{
    ql_close(pair->streams[0].source);
    ql_close(pair->streams[1].source);
}

static bool means_reader_is_gone(const struct ql_relayed *stream, int error)
{
    return error == EPIPE || error == ECONNRESET || (error == EIO && stream->is_terminal);
}

/* An error such as a full disk is reported once. The program runs on, as it might have without the relay. */
static void report_write_error(struct ql_relayed *stream, int error)
{
    if (!error || means_reader_is_gone(stream, error) || stream->has_lost_output)
        return;
    stream->has_lost_output = true;
    ql_error("cannot write to %s: %s", stream->outer == STDOUT_FILENO ? "stdout" : "stderr", strerror(error));
}

void ql_relayed_end(struct ql_relayed *stream)
{
    report_write_error(stream, ql_flush_and_wait(stream->outer, QL_FLUSH_AT_END));
    close(stream->source);
    stream->source = -1;
    /* stderr stays open, for the closing notes. */
    if (stream->outer == STDOUT_FILENO) {
        ql_point_to_null(STDOUT_FILENO);
        ql_fd_invalidate(STDOUT_FILENO);
    }
}

static int forward_chunk(struct ql_relayed *stream, char *bytes, size_t length)
{
    bool is_full = length == CHUNK_BYTES;
    bool is_block = !stream->is_terminal && ql_is_full_buffer(length, QL_ONLY_ROUND);
    stream->holds_cr = stream->is_terminal && is_full && bytes[length - 1] == '\r';
    if (stream->is_terminal) {
        ql_pty_copy_modes(&stream->pty);
        length = ql_pty_strip_added_cr(&stream->pty, bytes, length - stream->holds_cr);
    }
    return ql_feed(stream->outer, ql_fd_classify(stream->outer), (ql_span){bytes, length}, is_block);
}

size_t ql_relayed_transfer(struct ql_relayed *stream)
{
    static char chunk[CHUNK_BYTES];
    if (stream->source < 0)
        return 0;
    chunk[0] = '\r';
    size_t length = stream->holds_cr;
    ssize_t count = 1;
    while (length < sizeof chunk && (count = read(stream->source, chunk + length, sizeof chunk - length)) > 0)
        length += (size_t)count;
    /* A pty's end of file is EIO. */
    bool has_ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    int error = length ? forward_chunk(stream, chunk, length) : 0;
    report_write_error(stream, error);
    if (has_ended && stream->is_terminal)
        ql_pty_copy_modes(&stream->pty);
    if (has_ended || means_reader_is_gone(stream, error))
        ql_relayed_end(stream);
    return length;
}

void ql_relayed_drain(struct ql_relayed *stream)
{
    int pipe_bytes = fcntl(stream->source, F_GETPIPE_SZ);
    size_t capacity = pipe_bytes > 0 ? (size_t)pipe_bytes : PTY_CAPACITY_BYTES;
    for (size_t total = 0, moved; total <= capacity && (moved = ql_relayed_transfer(stream));)
        total += moved;
    if (stream->is_terminal && stream->source >= 0)
        ql_pty_copy_modes(&stream->pty);
    report_write_error(stream, ql_flush_and_wait(stream->outer, QL_FLUSH_AT_END));
}
