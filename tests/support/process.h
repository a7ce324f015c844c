/* Running a program, in a session of its own, and talking to it. A wait that times out fails the test. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include "support/expect.h"
#include "support/launch.h"
#include "support/world.h"

#include <sys/types.h>

enum { PATIENCE_SECONDS = 30 };

typedef struct {
    int fd; /* -1 once it has ended */
    bool is_file;
    bool is_neglected;
    char *data;
    size_t length, capacity;
    size_t awaited; /* the end of the text that was last waited for */
} capture;

typedef struct process {
    pid_t pid;
    bytes out, err; /* so far: a later wait may move them */
    bool ended;
    int status; /* the exit status, or minus the signal that ended it */

    int input_fd; /* on a pty, its master side */
    bool on_pty;
    bytes unsent;
    bool closes_input;
    capture captures[2];
    int timeout_seconds;
    const char *name;
    struct process *next;
} process;

/* Leaves stdin open, for send_text. */
process *start_process(const launch *how);
/* Ends the input, waits for the process, and reads until all who hold its pipes or pty have closed them. */
process *finish(process *p);

#define START(...) start_process(&(launch){__VA_ARGS__})
#define RUN(...) finish(START(__VA_ARGS__))
#define START_PRELOADED(...) START(.preload = library_path(), __VA_ARGS__)
#define RUN_PRELOADED(...) finish(START_PRELOADED(__VA_ARGS__))

/* Read until `text` has come, after the text that was last awaited on that stream. */
void await_out(process *p, const char *text);
void await_err(process *p, const char *text);
/* Waits for the process alone: its children may live on. */
void await_exit(process *p);
/* Reads whatever comes in this time. */
void read_for_ms(process *p, int milliseconds);
void send_text(process *p, const char *text);
void send_signal(process *p, int signal_number);
/* Closes the reading end of its stdout, as `head` does. */
void close_out(process *p);
/* While set, waits do not read its stdout, so that the pipe fills up. */
void neglect_out(process *p, bool is_neglected);
void await_full_pipe(process *p);
/* Fills that pipe with newlines, and neglects it. */
void clog_out(process *p);

/* Kills the process groups that the test started. */
void end_all_processes(void);

void check_status(test_place place, const process *p, int status);
#define expect_exit(p, status) check_status(PLACE_OF(p), p, status)
#define expect_signal(p, signal_number) check_status(PLACE_OF(p), p, -(signal_number))

#endif
