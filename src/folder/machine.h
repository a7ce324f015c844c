/* Describes the machine for run.json. Only files are read, since loading a driver's library could affect the host. */
#ifndef QL_FOLDER_MACHINE_H
#define QL_FOLDER_MACHINE_H

#include "base/arena.h"
#include "base/text.h"

/* Adds ',\n  "name": value' unless the value is empty. */
void ql_json_add_member(struct ql_text *json, const char *name, ql_span value);

/* Adds kernel, os, cpus, gpus and GPU libraries. `root` is a prefix for every path; it is "" outside tests. */
void ql_machine_describe(struct ql_text *json, const char *root, const char *const *environment,
                         struct ql_arena *arena);

#endif
