/* The machine's members of run.json, read from files: loading a driver's library could change the host. */
#ifndef QL_FOLDER_MACHINE_H
#define QL_FOLDER_MACHINE_H

#include "base/arena.h"
#include "base/text.h"

/* Adds ',\n  "name": value' unless the value is empty. */
void ql_json_add_member(struct ql_text *json, const char *name, ql_span value);

/* kernel, os, cpus, gpus and their libraries. `root` stands before every absolute path; it is "" outside tests. */
void ql_machine_describe(struct ql_text *json, const char *root, const char *const *environment,
                         struct ql_arena *arena);

#endif
