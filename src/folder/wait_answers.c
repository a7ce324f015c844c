#include "folder/wait_answers.h"

#include "job/file_work.h"
#include "job/run.h"
#include "shm/answers.h"
#include "shm/header.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

struct answer {
    uint64_t wait_id;
    ql_span line;
};

static bool is_own_empty_file(int fd)
{
    struct stat status;
    return ql_fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size &&
           status.st_uid == (uid_t)QL_SYSCALL(geteuid, 0);
}

static void write_to_folder(void *argument)
{
    const struct answer *answer = argument;
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, QL_ANSWER_PATH, ql_shared_folder(), answer->wait_id);
    struct iovec vectors[] = {{(void *)answer->line.bytes, answer->line.length}, {"\n", 1}};
    ql_killable_begin();
    int fd = ql_open(buffer, O_WRONLY | O_NOFOLLOW, 0);
    if (fd >= 0 && is_own_empty_file(fd))
        ql_writev_nosignal(fd, vectors, QL_COUNT(vectors));
    ql_close(fd);
    ql_killable_end();
}

void ql_answer_waits(struct ql_wait *waits, struct ql_subject line, struct ql_match_scratch *scratch)
{
    for (struct ql_wait *wait = waits; wait; wait = wait->next) {
        if (atomic_load_explicit(&wait->is_answered, memory_order_relaxed) ||
            ql_pattern_match(&wait->pattern, line, scratch) != QL_MATCH || atomic_exchange(&wait->is_answered, true))
            continue;
        ql_answer_put(wait->id, line.text);
        if (ql_shared_folder() && !ql_run.is_sandboxed)
            ql_do_file_work(write_to_folder, &(struct answer){wait->id, line.text});
    }
}
