/* Finds the shared object that called into quietlog. */
#ifndef QL_SYS_CALLER_H
#define QL_SYS_CALLER_H

/*
 * Walks the stack to the first caller outside libc, the C++ library and quietlog. Returns the path of its shared
 * object, "" for the program itself, or NULL if the stack cannot be walked that far.
 */
const char *ql_calling_object(void);

#endif
