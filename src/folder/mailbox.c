#include "folder/mailbox.h"

#include "config/load.h"
#include "job/file_work.h"
#include "job/run.h"
#include "shm/header.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

static const char *path_in(const char *folder, struct ql_arena *arena)
{
    const char *path = ql_arena_join(arena, ql_span_of(folder), QL_SPAN("/" QL_MAILBOX));
    return path ? path : "";
}

int ql_mailbox_read(const char *folder, struct ql_added *added, struct ql_arena *arena)
{
    ql_span text = QL_SPAN("");
    struct stat status;
    int fd = ql_open(path_in(folder, arena), O_RDONLY | O_NOFOLLOW, 0);
    int result = fd < 0 ? fd : ql_fstat(fd, &status);
    if (result == 0)
        result = S_ISREG(status.st_mode) && status.st_uid == (uid_t)QL_SYSCALL(geteuid, 0)
                     ? ql_read_all(fd, QL_ADDED_TEXT_BYTES, arena, &text)
                     : -EPERM;
    ql_close(fd);
    *added = ql_added_decode(result == 0 ? text : QL_SPAN(""));
    return result;
}

int ql_mailbox_write(const char *folder, struct ql_added added, struct ql_arena *arena)
{
    return ql_replace_private_file(path_in(folder, arena), ql_added_encode(added, arena));
}

void ql_mailbox_open(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    ql_mailbox_write(ql_shared_folder(), ql_added_from_shared(&arena), &arena);
    ql_arena_release(&arena);
}

void ql_mailbox_close(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    if (ql_shared_folder() && !ql_shared_folder_is_joinable())
        ql_remove_file(path_in(ql_shared_folder(), &arena));
    ql_arena_release(&arena);
}

static void load_if_newer(void *arena)
{
    struct ql_added mailed;
    ql_killable_begin();
    ql_mailbox_read(ql_shared_folder(), &mailed, arena);
    ql_killable_end();
    if (mailed.serial > ql_added_from_shared(arena).serial)
        ql_shared_put(QL_ADDED_TEXT, ql_added_encode(mailed, arena));
}

/* An NFS client caches a directory's attributes for up to a minute, unless statx forces it to ask the server. */
static void revalidate_directory(const char *directory)
{
    enum { FORCE_SYNC = 0x2000, MODIFIED_TIME = 0x40 };
    uint64_t status[32];
    QL_SYSCALL(statx, AT_FDCWD, directory, FORCE_SYNC, MODIFIED_TIME, status);
}

void ql_mailbox_check(void)
{
    const char *folder = ql_shared_folder();
    if (!folder)
        return;
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct stat status;
    /* An inherited seccomp filter may predate statx, and kill the process for calling it. */
    if (!ql_run_has(QL_MAY_NOT_CLONE))
        revalidate_directory(folder);
    uint64_t version = ql_lstat(path_in(folder, &arena), &status) == 0 ? ql_file_version_of(&status) : 0;
    if (version && version != *ql_shared_word(QL_MAILBOX_VERSION)) {
        ql_do_file_work(load_if_newer, &arena);
        *ql_shared_word(QL_MAILBOX_VERSION) = version;
    }
    ql_arena_release(&arena);
}
