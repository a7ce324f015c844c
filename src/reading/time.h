/* Dates and times of day, as loggers write them. */
#ifndef QL_READING_TIME_H
#define QL_READING_TIME_H

#include "base/span.h"

struct ql_time {
    size_t length; /* 0 if the text starts with none */
    uint64_t ms;   /* only to compare with another of the same form; below a day where it has no date */
};

/* "2026-03-01T09:00:00.120Z", "Sun Mar  1 09:00:00 2026", "03/01 9:00AM", glog's "0301 09:00:00" or a Unix time. */
struct ql_time ql_time_of(ql_span text);

/* A saved log's time, which never goes back. Starts zeroed. */
struct ql_log_clock {
    uint64_t ms;
    uint64_t shift_ms; /* from a stamp to the clock */
    uint64_t last_stamp_ms;
    unsigned stamps_behind; /* in order, and yet behind the clock */
};

/* Takes the log's next stamp. False if that is no time. */
bool ql_clock_follow(struct ql_log_clock *clock, struct ql_time stamp);

#endif
