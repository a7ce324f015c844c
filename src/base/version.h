/* The version of quietlog. The Makefile reads the number from this file. */
#ifndef QL_BASE_VERSION_H
#define QL_BASE_VERSION_H

#define QL_VERSION "2.0.0"

#endif
