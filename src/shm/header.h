/* Access to the small values in the shared memory's header, which is allocated on joining. */
#ifndef QL_SHM_HEADER_H
#define QL_SHM_HEADER_H

#include "shm/memory.h"

/* These describe the run. They are 0 or empty while no memory is mapped. */
uint64_t ql_shared_id(void);
uint64_t ql_shared_started_ns(void);
ql_span ql_shared_host(void);
int ql_shared_first_pid(void);
void ql_shared_set_first_pid(int pid);

_Atomic uint64_t *ql_shared_word(enum ql_shared_word word);

/* Changes when a fact or a rule is added, a log is emptied, or watching or recording starts or stops. */
uint64_t ql_shared_generation(void);

/* True for only the first caller in the run. */
static inline bool ql_shared_is_first(enum ql_shared_word word)
{
    return !atomic_exchange(ql_shared_word(word), 1);
}

/* True for one caller on this machine in each interval. */
bool ql_take_interval(enum ql_shared_word next_due, uint64_t interval_ms);

/* Whether the run's last write to a destination ended in mid-line, so that a note must start a new line. */
bool ql_line_is_open(uint32_t destination);
void ql_set_line_open(uint32_t destination, bool is_open);

/* NULL until a process has set the folder. Only the first attempt to set it succeeds. */
const char *ql_shared_folder(void);
bool ql_shared_set_folder(ql_span path, bool is_joinable);
/* Whether processes outside this memory, as on other machines, may write to the folder too. */
bool ql_shared_folder_is_joinable(void);
/* Returns whether this call changed anything. */
bool ql_shared_make_folder_joinable(void);

#endif
