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

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Names the calling thread for thread= and {thread}, in place of the name that the system knows it by. The first 63
 * bytes are copied. NULL or "" goes back to the system's name.
 */
void quietlog_name_thread(const char *name);

/* Judges and writes every thread's unfinished line now. It does not flush the host's own buffers. */
void quietlog_flush(void);

/* Such as "1.0.0". */
const char *quietlog_version(void);

#ifdef __cplusplus
}
#endif

#endif
