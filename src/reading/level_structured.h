/* Finds the level in a structured (JSON or logfmt) log line. Both functions return QL_NO_LEVEL if no key gives one. */
#ifndef QL_READING_LEVEL_STRUCTURED_H
#define QL_READING_LEVEL_STRUCTURED_H

#include "reading/words.h"

enum ql_level ql_level_in_json(ql_span text);
enum ql_level ql_level_in_logfmt(ql_span rest);

#endif
