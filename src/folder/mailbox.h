/* The mailbox: the file through which `quietlog add` sends rules to a job's other machines. */
#ifndef QL_FOLDER_MAILBOX_H
#define QL_FOLDER_MAILBOX_H

#include "config/added.h"

#define QL_MAILBOX ".added"

/* Creates the mailbox, with the rules that were added before the run had a folder. Needs a large stack. */
void ql_mailbox_open(void);
/* At the run's end: removes the mailbox, unless other machines may still read it. Needs a large stack. */
void ql_mailbox_close(void);

/* Copies newer rules from the mailbox into shared memory. Opens the file only if stat shows a change. */
void ql_mailbox_check(void);

/* Both return 0 or -errno. Reading gives -EPERM if the file belongs to another user. */
int ql_mailbox_read(const char *folder, struct ql_added *added, struct ql_arena *arena);
int ql_mailbox_write(const char *folder, struct ql_added added, struct ql_arena *arena);

#endif
