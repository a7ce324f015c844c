/* Reads JSON in place, one level at a time. A value is the span of its text. */
#ifndef QL_CLI_COMMON_JSON_H
#define QL_CLI_COMMON_JSON_H

#include "base/span.h"

struct ql_json_items {
    ql_span rest;
    char closer;
    bool is_first;
    bool is_malformed;
};

/* `opener` is { or [; any other kind of value is malformed. */
struct ql_json_items ql_json_open(ql_span value, char opener);
/* False at the end, or once the text is malformed. `name` is set for an object's members, without quotes. */
bool ql_json_next(struct ql_json_items *items, ql_span *name, ql_span *value);
/* Empty if the object has no such member, or is not an object. */
ql_span ql_json_member(ql_span object, const char *name);

/* Unescapes a string; any other value gives empty text. `out` needs value.length bytes, and may be value.bytes. */
ql_span ql_json_string(ql_span value, char *out);

#endif
