/* Where a process leaves text for the program that it becomes by exec, or for the relay. Inside exclusive work. */
#ifndef QL_SHM_LAST_WORDS_H
#define QL_SHM_LAST_WORDS_H

#include "base/span.h"

enum { QL_LAST_WORDS_BYTES = 6 * 1024 };

/* It is dropped if too many living processes have left some. */
void ql_last_words_put(ql_span contents);
/* Whether any process of the run has ever left any. Cheap, and callable anywhere. */
bool ql_last_words_exist(void);
/* Copies out and removes what this process left. */
bool ql_last_words_take(void *contents, size_t length);
/* The same for a child that has ended. */
bool ql_last_words_take_from(int pid, void *contents, size_t length);

#endif
