/* Finds the rules file to use when QUIETLOG_RULES is unset. */
#ifndef QL_CONFIG_DISCOVERY_H
#define QL_CONFIG_DISCOVERY_H

#include "base/arena.h"

enum ql_discovery { QL_ABSENT, QL_OWNED_BY_ANOTHER, QL_CHOSEN };

/* Returns the file's path, or "". `report`, if given, is called for each path that was checked. */
const char *ql_discover_rules(const char *directory, const char *const *environment, struct ql_arena *arena,
                              void (*report)(const char *path, enum ql_discovery finding));

#endif
