/* Lets start.c find out whether the loader binds the public functions to this copy of the library. */
#ifndef QL_PRELOAD_API_H
#define QL_PRELOAD_API_H

/* What this copy's quietlog_version returns. */
extern const char ql_own_version[];

#endif
