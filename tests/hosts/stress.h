/* What the stress host and its test agree on. A line is "KIND PROCESS THREAD NUMBER", its kind going by its number. */
#ifndef TESTS_HOSTS_STRESS_H
#define TESTS_HOSTS_STRESS_H

#include <stdint.h>

enum { PROCESSES = 64, THREADS = 8, VICTIMS = 16 };
enum kind { SHOWN, MOVED, HIDDEN, KINDS };

static const char *const kind_names[KINDS] = {"shown", "moved", "noise"};

/* The file "ledger", which the host keeps mapped so that no kill can lose it. */
struct ledger {
    struct {
        uint64_t was_killed;
        uint64_t returned[THREADS]; /* how many of each thread's writes */
    } processes[PROCESSES];
};

#endif
