#include "lifecycle/handlers.h"

#include "lifecycle/exit.h"
#include "output/flush.h"
#include "output/input.h"
#include "process/signals.h"

/* An address further than this below a handler's first frame is assumed to be outside that handler. */
enum { MAX_HANDLER_STACK_BYTES = 512 * 1024 };

static bool holds_partial_lines(const struct ql_author *author)
{
    for (size_t i = 0; author && i < QL_WRITER_COUNT; i++)
        if (author->writers[i].is_watched)
            return true;
    return false;
}

QL_SIGNAL_ENTRY void ql_call_hosts_handler(int signal, siginfo_t *info, void *context)
{
    struct ql_thread *self = &ql_thread;
    ql_handler handler = ql_host_handler(signal);
    if (signal == SIGXFSZ && self->writes_own_file)
        return;
    ql_signal_received(signal);
    if (!ql_is_vfork_child())
        ql_record_stop_request(ql_own_record(), signal, 0);

    unsigned depth = self->handler_depth;
    unsigned locks_held = self->locks_held;
    bool was_in_crash_handler = self->in_crash_handler;
    if (depth < QL_MAX_NESTING)
        self->handler_frames[depth] = (uintptr_t)__builtin_frame_address(0);
    atomic_signal_fence(memory_order_seq_cst);
    self->handler_depth = depth + 1;
    self->locks_held = 0;
    self->in_crash_handler |= ql_is_crash_signal(signal);

    int interruptions = self->interruptions;
    if (locks_held) {
        self->interruptions++;
        ql_interrupted_holders++;
    }

    /* Give this frame a personality routine, to notice exceptions. The compiler's own routine would need libgcc_s. */
    __asm__ volatile(".cfi_personality 0x1b, ql_on_unwinding_handler" ::: "memory");
    handler(signal, info, context);

    if (self->interruptions > interruptions) {
        self->interruptions--;
        ql_interrupted_holders--;
    }
    if (!ql_is_vfork_child()) {
        /* abort() goes on to restore the default action itself, which bypasses the fatal-signal handler. */
        if (signal == SIGABRT)
            ql_flush_before_abort();
        else if (depth + 1 < QL_MAX_NESTING && holds_partial_lines(self->authors[depth + 1]))
            ql_flush(QL_OWN_HANDLER, QL_ANY_FD, QL_FLUSH_NOW);
    }
    self->in_crash_handler = was_in_crash_handler;
    self->locks_held = locks_held;
    self->handler_depth = depth;
}

/* How many of the thread's nested handlers enclose this stack address. */
static unsigned depth_at(uintptr_t stack_address)
{
    unsigned depth = ql_thread.handler_depth;
    while (depth &&
           (depth > QL_MAX_NESTING || ql_thread.handler_frames[depth - 1] - stack_address > MAX_HANDLER_STACK_BYTES))
        depth--;
    return depth;
}

static void unwind_to_depth(unsigned depth)
{
    if (depth == 0 && ql_thread.handler_depth) {
        ql_recover_writers();
        ql_input_wait_end();
        ql_thread.handler_depth = 1;
        ql_flush(QL_OWN_HANDLER, QL_ANY_FD, QL_FLUSH_NOW);
        ql_thread.in_crash_handler = false;
    }
    ql_thread.handler_depth = depth;
}

void ql_before_jump(uintptr_t stack_address)
{
    /* A jump never goes deeper into a stack, so a lower address is on another stack and outside every handler. */
    bool is_on_this_stack = stack_address >= (uintptr_t)__builtin_frame_address(0);
    unwind_to_depth(is_on_this_stack ? depth_at(stack_address) : 0);
}

__attribute__((used)) _Unwind_Reason_Code ql_on_unwinding_handler(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions != _UA_CLEANUP_PHASE || !ql_thread.handler_depth)
        return _URC_CONTINUE_UNWIND;
    unsigned depth = ql_thread.handler_depth - 1;
    /* An exception skips pthread cleanup handlers, and libc would later find this entry on a dead stack frame. */
    if (ql_thread.cleanup && depth_at((uintptr_t)ql_thread.cleanup) >= depth)
        _pthread_cleanup_pop(ql_thread.cleanup, true);
    unwind_to_depth(depth);
    return _URC_CONTINUE_UNWIND;
}

void ql_check_handlers(void)
{
    if (ql_thread.handler_depth <= QL_MAX_NESTING)
        unwind_to_depth(depth_at((uintptr_t)__builtin_frame_address(0)));
}
