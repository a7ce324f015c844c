#ifndef QL_BASE_VERSION_H
#define QL_BASE_VERSION_H

/* The Makefile reads it from here. */
#define QL_VERSION "1.1.0"

#endif
