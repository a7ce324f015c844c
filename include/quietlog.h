/*
 * For hosts that want to help quietlog. None of it is required, and a host should not link against the library:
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

/* Judges and writes every thread's unfinished line now. It does not flush the host's own buffers. */
void quietlog_flush(void);

/*
 * For a host that has put a pipe of its own on descriptor 1 or 2, and shows what comes through it: makes that pipe a
 * log of the run, where it would count as captured data. It takes the place of the last one added for that descriptor.
 */
void quietlog_add_log(int fd);

/*
 * A filter is for text that the host shows without a descriptor, as in a notebook. The text meets the run's rules,
 * limits, counts and files as if the calling thread had printed it on a terminal, and what is to be shown waits in the
 * filter. Use one for each thread and stream. Any thread may flush, read or close it, but no signal handler, and no
 * child of a fork.
 */
struct quietlog_filter;

/* `stream` is 1 for stdout or 2 for stderr. NULL for any other, if quietlog is switched off, or without memory. */
struct quietlog_filter *quietlog_filter_open(int stream);

/* Takes all of the text, and holds an unfinished line back. Returns how many bytes wait to be read. */
size_t quietlog_filter_write(struct quietlog_filter *filter, const char *text, size_t length);

/*
 * Judges the unfinished line now; nothing else ever does. If it would be hidden, it waits on for the rest of its line,
 * unless `is_final`. Returns how many bytes wait to be read.
 */
size_t quietlog_filter_flush(struct quietlog_filter *filter, int is_final);

/* Moves waiting text to `buffer`, and returns how many bytes. No NUL is added. */
size_t quietlog_filter_read(struct quietlog_filter *filter, char *buffer, size_t capacity);

/* What was not flushed and read is lost. NULL is allowed. */
void quietlog_filter_close(struct quietlog_filter *filter);

/* Such as "1.1.0". */
const char *quietlog_version(void);

#ifdef __cplusplus
}
#endif

#endif
