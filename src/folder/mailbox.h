/* The file by which `quietlog add` reaches a job's other machines. It is there for as long as the job may read it. */
#ifndef QL_FOLDER_MAILBOX_H
#define QL_FOLDER_MAILBOX_H

#include "config/added.h"

#define QL_MAILBOX ".added"

/* These two need a large stack. The first makes it, with what was added before the run had a folder. */
void ql_mailbox_open(void);
/* As the run ends on this machine. */
void ql_mailbox_close(void);

/* Copies newer rules from it into the shared memory. It opens the file only after a change. */
void ql_mailbox_check(void);

/* Each returns 0 or -errno; -EPERM where the file is another user's. */
int ql_mailbox_read(const char *folder, struct ql_added *added, struct ql_arena *arena);
int ql_mailbox_write(const char *folder, struct ql_added added, struct ql_arena *arena);

#endif
