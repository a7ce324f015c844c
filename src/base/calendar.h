/* Dates and time zones without localtime, which locks, allocates, and fixes the host's zone at its first call. */
#ifndef QL_BASE_CALENDAR_H
#define QL_BASE_CALENDAR_H

#include "base/text.h"

#define QL_NS_PER_MS 1000000UL
#define QL_NS_PER_SECOND 1000000000UL

struct ql_date {
    int year, month, day, hour, minute, second;
};

struct ql_date ql_date_of(int64_t unix_seconds);
/* Appends a UTC time in the form 2026-01-05T10:11:12.345678Z. */
void ql_text_add_timestamp(struct ql_text *text, uint64_t unix_ns);

enum { QL_DURATION_BYTES = 24 };
/* Formats a duration as "42s", "14m05s", "6h12m" or "3d04h". Returns the buffer. */
const char *ql_duration_text(uint64_t seconds, char buffer[QL_DURATION_BYTES]);

/* Seconds east of UTC at the given time. `zone` is a TZif file or a POSIX TZ string; an invalid zone gives 0. */
int64_t ql_zone_offset(ql_span zone, int64_t unix_seconds);

#endif
