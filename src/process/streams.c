#include "process/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include "job/destination.h"
#include "job/run.h"
#include "job/shells.h"
#include "shm/facts.h"
#include "shm/header.h"
#include "shm/limits.h"
#include "sys/hidden_thread.h"
#include "sys/os.h"
#include "sys/process.h"

QL_LARGE_BSS _Atomic ql_fd_class ql_fd_classes[QL_TRACKED_FDS];

/* Per-descriptor flags that survive ql_fd_invalidate. */
enum { WAS_LOG = 1, COPY_OF_STDOUT = 2, COPY_OF_STDERR = 4 };
QL_LARGE_BSS static atomic_uchar history[QL_TRACKED_FDS];

enum { KIND_FLAGS = QL_FD_DATA | QL_FD_LOG | QL_FD_AWAITS_TEE | QL_FD_PRIVATE };
static atomic_int highest_known = STDERR_FILENO;
static atomic_uint facts_seen;
/* A file that merely got the free number 2 from open is the host's data, not its stderr. */
static atomic_bool stderr_is_closed;

void ql_streams_begin(void)
{
    stderr_is_closed = QL_SYSCALL(fcntl, STDERR_FILENO, F_GETFD) < 0;
}

static bool leads_to(int fd, uint64_t identity)
{
    struct ql_destination destination;
    return ql_destination_of(fd, &destination) && destination.identity == identity;
}

static void check_for_tee(void *identity)
{
    if (ql_shell_pipes_to_tee(STDERR_FILENO))
        ql_fact_add(QL_PIPE_READ_BY_TEE, *(uint64_t *)identity);
}

/* tee adds a fact about its pipe as it starts. The writer may be first, so it also searches for tee once. */
static bool is_read_by_tee(const struct ql_destination *destination)
{
    static _Atomic uint64_t last_checked;
    uint64_t identity = destination->identity;
    if (!destination->is_pipe || !ql_shared_ensure())
        return false;
    if (!ql_fact_is_known(QL_PIPE_READ_BY_TEE, identity) && atomic_exchange(&last_checked, identity) != identity)
        ql_exclusively(check_for_tee, &identity);
    return ql_fact_is_known(QL_PIPE_READ_BY_TEE, identity);
}

static enum ql_stream stream_of(int fd, uint64_t roles)
{
    if (fd == STDERR_FILENO || !(roles & QL_SERVES_STDOUT))
        return QL_STDERR;
    if (!(roles & QL_SERVES_STDERR) || (history[fd] & COPY_OF_STDOUT))
        return QL_STDOUT;
    return fd == STDOUT_FILENO && !(history[fd] & COPY_OF_STDERR) ? QL_STDOUT : QL_STDERR;
}

/* The roles from quietlog_add_log. An added stdout gets both roles, so that it is never treated as data. */
static uint64_t added_roles_of(uint64_t identity)
{
    if (ql_shared_is_mapped() && *ql_shared_word(QL_ADDED_STDERR) == identity)
        return QL_SERVES_STDERR;
    return ql_shared_is_mapped() && *ql_shared_word(QL_ADDED_STDOUT) == identity ? QL_SERVES_STDOUT | QL_SERVES_STDERR
                                                                                 : 0;
}

static bool is_log_by_itself(const struct ql_destination *destination)
{
    return destination->is_terminal ||
           (destination->is_regular && destination->has_name && !ql_is_capture_file(destination));
}

static ql_fd_class class_of_log(int fd, const struct ql_destination *destination, uint64_t roles)
{
    ql_log log = added_roles_of(destination->identity) ? QL_OWN_LOG : ql_log_for_writing(destination);
    ql_fd_class class =
        QL_FD_LOG | ql_destination_hash(destination->identity) << QL_FD_FLAG_BITS | (ql_fd_class)log << QL_FD_LOG_SHIFT;
    class |= stream_of(fd, roles) == QL_STDERR ? QL_FD_STDERR : 0;
    class |= destination->is_regular ? QL_FD_REGULAR : 0;
    class |= roles & QL_SERVES_SUBSTITUTION ? QL_FD_SUBSTITUTION : 0;
    if ((destination->is_terminal && (log & QL_LOG_IS_TERMINAL)) || (roles & QL_SERVES_STDERR))
        return class;
    return ql_fact_is_known(QL_STREAM_HOLDS_DATA, destination->identity) ? QL_FD_DATA : class | QL_FD_MAY_BE_DATA;
}

static ql_fd_class class_of(int fd, const struct ql_destination *destination)
{
    if (destination->is_other_device && fd > STDERR_FILENO && !(history[fd] & (COPY_OF_STDOUT | COPY_OF_STDERR)))
        return QL_FD_DATA;
    if (ql_run_has(QL_IS_UNFILTERED))
        return QL_FD_DATA;
    uint64_t roles = added_roles_of(destination->identity);
    roles = roles ? roles : ql_inherited_stream(&ql_run.inherited, destination->identity).roles;
    bool is_stderr = !stderr_is_closed && (fd == STDERR_FILENO || leads_to(STDERR_FILENO, destination->identity));
    if (is_stderr && (roles || is_log_by_itself(destination) || is_read_by_tee(destination)))
        roles |= QL_SERVES_STDERR | (roles ? 0 : QL_SERVES_STDOUT);
    if (roles)
        return class_of_log(fd, destination, roles);

    enum ql_streams_setting setting = ql_run.settings.streams;
    if (is_stderr && setting != QL_ONLY_LOGS)
        return class_of_log(fd, destination, QL_SERVES_STDOUT | QL_SERVES_STDERR) | QL_FD_CAPTURED;
    if (setting == QL_ALSO_STDOUT_AND_STDERR && (fd == STDOUT_FILENO || leads_to(STDOUT_FILENO, destination->identity)))
        return class_of_log(fd, destination, QL_SERVES_STDOUT) | QL_FD_CAPTURED;
    return is_stderr && destination->is_pipe ? QL_FD_AWAITS_TEE : QL_FD_DATA;
}

static void raise_highest_known(int fd)
{
    for (int highest = highest_known; highest < fd;)
        if (atomic_compare_exchange_weak(&highest_known, &highest, fd))
            break;
}

unsigned ql_fd_highest_known(void)
{
    return (unsigned)highest_known;
}

__attribute__((noinline)) static ql_fd_class classify_uncached(int fd, ql_fd_class before)
{
    static atomic_uint next_ticket;
    /* The child of a vfork has its own descriptors, but shares this table with its parent. */
    if (ql_pid() != ql_run.pid)
        return QL_FD_DATA;
    raise_highest_known(fd);
    /* Replacing the descriptor meanwhile clears the ticket, so a stale class is never cached. */
    ql_fd_class ticket = (atomic_fetch_add(&next_ticket, 1) + 1UL) << QL_FD_FLAG_BITS;
    bool may_cache = !ql_has_private_descriptors && atomic_compare_exchange_strong(&ql_fd_classes[fd], &before, ticket);
    struct ql_destination destination;
    if (!ql_destination_of(fd, &destination))
        return QL_FD_DATA;
    ql_fd_class class = class_of(fd, &destination) | (destination.is_terminal ? QL_FD_TERMINAL : 0);
    if (class & QL_FD_LOG)
        history[fd] |= WAS_LOG;
    if (may_cache)
        atomic_compare_exchange_strong(&ql_fd_classes[fd], &ticket, class);
    return class;
}

bool ql_fd_classes_are_current(void)
{
    return ql_fact_count() == atomic_load_explicit(&facts_seen, memory_order_relaxed);
}

ql_fd_class ql_fd_classify(int fd)
{
    if ((unsigned)fd >= QL_TRACKED_FDS)
        return QL_FD_DATA;
    unsigned facts = ql_fact_count();
    if (facts != atomic_load_explicit(&facts_seen, memory_order_relaxed)) {
        facts_seen = facts;
        ql_fd_invalidate_all();
    }
    ql_fd_class class = atomic_load_explicit(&ql_fd_classes[fd], memory_order_relaxed);
    return class & KIND_FLAGS ? class : classify_uncached(fd, class);
}

bool ql_fd_leads_to(int fd, ql_fd_class class)
{
    struct ql_destination destination;
    return ql_destination_of(fd, &destination) && ql_destination_hash(destination.identity) == ql_fd_destination(class);
}

bool ql_fd_was_log(int fd)
{
    return (unsigned)fd < QL_TRACKED_FDS && (history[fd] & WAS_LOG);
}

static void invalidate_one(int fd)
{
    ql_fd_class class = atomic_load(&ql_fd_classes[fd]);
    while (class && !(class & QL_FD_PRIVATE) && !atomic_compare_exchange_weak(&ql_fd_classes[fd], &class, 0))
        continue;
}

void ql_fd_invalidate_all(void)
{
    for (int fd = highest_known; fd >= 0; fd--)
        invalidate_one(fd);
}

void ql_fd_invalidate(int fd)
{
    /* The classes of other descriptors depend on stdout and stderr. */
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO)
        ql_fd_invalidate_all();
    else if ((unsigned)fd < QL_TRACKED_FDS)
        invalidate_one(fd);
}

void ql_fd_closed(int fd)
{
    if (fd == STDERR_FILENO)
        stderr_is_closed = true;
    if ((unsigned)fd < QL_TRACKED_FDS && history[fd])
        history[fd] = 0;
    ql_fd_invalidate(fd);
}

void ql_fd_duplicated(int from, int to)
{
    if ((unsigned)to >= QL_TRACKED_FDS)
        return;
    unsigned char origin = (unsigned)from < QL_TRACKED_FDS ? history[from] & (COPY_OF_STDOUT | COPY_OF_STDERR) : 0;
    if (from == STDERR_FILENO || (from == STDOUT_FILENO && !origin))
        origin = from == STDERR_FILENO ? COPY_OF_STDERR : COPY_OF_STDOUT;
    if (origin)
        raise_highest_known(to);
    history[to] = origin;
    if (to == STDERR_FILENO)
        stderr_is_closed = false;
    ql_fd_invalidate(to);
}

void ql_fd_set_private(int fd, bool is_private)
{
    atomic_store(&ql_fd_classes[fd], is_private ? QL_FD_PRIVATE : 0);
}

void ql_fd_mark_as_log(int fd)
{
    struct ql_destination destination;
    if (ql_destination_of(fd, &destination))
        *ql_shared_word(fd == STDOUT_FILENO ? QL_ADDED_STDOUT : QL_ADDED_STDERR) = destination.identity;
    ql_fd_invalidate_all();
}

void ql_fd_mark_as_data(int fd)
{
    struct ql_destination destination;
    if (ql_destination_of(fd, &destination) && ql_shared_ensure())
        ql_fact_add(QL_STREAM_HOLDS_DATA, destination.identity);
    atomic_store(&ql_fd_classes[fd], QL_FD_DATA);
}
