/* Parses dates and times of day as loggers write them. */
#ifndef QL_READING_TIME_H
#define QL_READING_TIME_H

#include "base/span.h"

struct ql_time {
    size_t length; /* 0 if the text does not start with a time */
    uint64_t ms;   /* comparable only with a time of the same format; less than a day if there is no date */
};

/* Parses "2026-03-01T09:00:00.120Z", "Sun Mar  1 09:00:00 2026", "03/01 9:00AM", "0301 09:00:00" or a Unix time. */
struct ql_time ql_time_of(ql_span text);

/* A monotonic clock that follows a saved log's timestamps. Starts zeroed. */
struct ql_log_clock {
    uint64_t ms;
    uint64_t shift_ms; /* the clock minus the timestamp */
    uint64_t last_timestamp_ms;
    unsigned timestamps_behind; /* rising timestamps in a row that were behind the clock */
};

/* Advances the clock to the log's next timestamp. Returns false if the timestamp is not a valid time. */
bool ql_log_clock_advance(struct ql_log_clock *clock, struct ql_time timestamp);

#endif
