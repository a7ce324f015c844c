/*
 * The optional API for programs that run under quietlog. A program should not link against the library:
 * look the functions up, and carry on if they are not there.
 *
 *     void (*name_thread)(const char *) = dlsym(RTLD_DEFAULT, "quietlog_name_thread");
 *     if (name_thread)
 *         name_thread("loader");
 */
#ifndef QUIETLOG_H
#define QUIETLOG_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Names the calling thread for thread= and {thread}, in place of the name that the system knows it by. Up to 63
 * bytes are copied. NULL or "" goes back to the system's name.
 */
void quietlog_name_thread(const char *name);

/* Judges and writes every thread's partial line now. Does not flush the host's own buffers. */
void quietlog_flush(void);

/*
 * Makes the pipe on descriptor 1 or 2 a log of the run; otherwise it would count as captured data. For a host that has
 * put its own pipe there and shows what comes through it. Replaces the log last added for that descriptor.
 */
void quietlog_add_log(int fd);

/*
 * A filter is for text that the host shows without a descriptor, as in a notebook. The run's rules, limits, counts and
 * files apply as if the calling thread had printed the text on a terminal. Text to be shown waits in the filter until
 * it is read. Use one filter for each thread and stream. Any thread may flush, read or close a filter, but a signal
 * handler or the child of a fork may not.
 */
struct quietlog_filter;

/* `stream` is 1 (stdout) or 2 (stderr). Returns NULL for any other, if quietlog is off, or if memory runs out. */
struct quietlog_filter *quietlog_filter_open(int stream);

/* Takes all of the text, and holds back a partial line. Returns how many bytes wait to be read. */
size_t quietlog_filter_write(struct quietlog_filter *filter, const char *text, size_t length);

/*
 * Judges the partial line now; no timer does that for a filter. A line that would be hidden keeps waiting for its rest,
 * unless `is_final`. Returns how many bytes wait to be read.
 */
size_t quietlog_filter_flush(struct quietlog_filter *filter, int is_final);

/* Moves waiting text to `buffer`, and returns how many bytes. No NUL is added. */
size_t quietlog_filter_read(struct quietlog_filter *filter, char *buffer, size_t capacity);

/* Frees the filter. Text that was not flushed and read is lost. NULL is allowed. */
void quietlog_filter_close(struct quietlog_filter *filter);

/* Returns the library's version, such as "2.0.0". */
const char *quietlog_version(void);

#ifdef __cplusplus
}
#endif

#endif
