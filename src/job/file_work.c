#include "job/file_work.h"

#include <unistd.h>

#include "job/run.h"
#include "sys/hidden_thread.h"
#include "sys/os.h"
#include "sys/process.h"

struct file_work {
    void (*work)(void *);
    void *argument;
};

static void do_on_large_stack(void *argument)
{
    const struct file_work *file_work = argument;
    ql_exclusively(file_work->work, file_work->argument);
}

void ql_do_file_work(void (*work)(void *), void *argument)
{
    if (ql_is_exclusive() || ql_has_private_descriptors || ql_run_has(QL_MAY_NOT_CLONE) || ql_thread_count() == 1) {
        ql_exclusively(work, argument);
        return;
    }
    ql_exclusive_enter();
    ql_with_private_descriptors(STDERR_FILENO, do_on_large_stack, &(struct file_work){work, argument});
    ql_exclusive_leave();
}
