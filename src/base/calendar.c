#include "base/calendar.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR, TZIF_HEADER_BYTES = 44, TZIF_TYPE_BYTES = 6, TZIF_TIME_BYTES = 8 };

static int64_t leap_days_before(int64_t year)
{
    return (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

/* Days from 1970 to the first of the month; month 13 is the next January. */
static int64_t first_day_of(int64_t year, int64_t month)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return (year - 1970) * 365 + leap_days_before(year + (month > 2)) - leap_days_before(1970) + days_before[month - 1];
}

struct ql_date ql_date_of(int64_t unix_seconds)
{
    int64_t seconds = unix_seconds > 0 ? unix_seconds : 0;
    int64_t days = seconds / DAY;
    struct ql_date date = {.year = (int)(1970 + days / 366), .month = 12};
    while (first_day_of(date.year + 1, 1) <= days)
        date.year++;
    while (date.month > 1 && first_day_of(date.year, date.month) > days)
        date.month--;
    date.day = (int)(days - first_day_of(date.year, date.month)) + 1;
    date.hour = (int)(seconds % DAY / HOUR);
    date.minute = (int)(seconds % HOUR / 60);
    date.second = (int)(seconds % 60);
    return date;
}

void ql_text_add_timestamp(struct ql_text *text, uint64_t unix_ns)
{
    struct ql_date date = ql_date_of((int64_t)(unix_ns / QL_NS_PER_SECOND));
    ql_text_format(text, "%04d-%02d-%02dT%02d:%02d:%02d.%06luZ", date.year, date.month, date.day, date.hour,
                   date.minute, date.second, unix_ns % QL_NS_PER_SECOND / 1000);
}

static int64_t take_small_number(ql_span *rest)
{
    uint64_t value;
    return ql_span_take_number(rest, &value) && value < 1000 ? (int64_t)value : 0;
}

/* Parses "[+-]h[:m[:s]]" into seconds. */
static int64_t take_duration(ql_span *rest)
{
    bool negative = !ql_span_take(rest, "+") && ql_span_take(rest, "-");
    int64_t seconds = take_small_number(rest) * HOUR;
    for (int unit = 60; unit && ql_span_take(rest, ":"); unit /= 60)
        seconds += take_small_number(rest) * unit;
    return negative ? -seconds : seconds;
}

static bool take_zone_name(ql_span *rest)
{
    size_t before = rest->length;
    if (ql_span_take(rest, "<"))
        ql_span_split(rest, '>');
    else
        while (ql_is_letter(ql_span_at(*rest, 0)))
            *rest = ql_span_from(*rest, 1);
    return rest->length < before;
}

/* Parses "month.week.weekday" into days since 1970. Week 5 means the month's last week. */
static bool take_weekday_of_month(ql_span *rest, int year, int64_t *day)
{
    int64_t month = take_small_number(rest);
    int64_t week = ql_span_take(rest, ".") ? take_small_number(rest) : 0;
    int64_t weekday = ql_span_take(rest, ".") ? take_small_number(rest) : 0;
    if (month < 1 || month > 12 || week < 1 || week > 5 || weekday > 6)
        return false;
    int64_t first = first_day_of(year, month);
    int64_t first_weekday = (first + 4) % 7; /* 1970 began on a Thursday. */
    *day = first + (weekday - first_weekday + 7) % 7 + (week - 1) * 7;
    if (*day >= first_day_of(year, month + 1))
        *day -= 7;
    return true;
}

/* Parses "n", which counts from 0, or "Jn", which counts from 1 and skips 29 February. Returns days since 1970. */
static int64_t take_day_of_year(ql_span *rest, int year)
{
    enum { FIRST_OF_MARCH = 60 };
    bool is_julian = ql_span_take(rest, "J");
    int64_t number = take_small_number(rest);
    if (is_julian && number >= FIRST_OF_MARCH)
        return first_day_of(year, 3) + number - FIRST_OF_MARCH;
    return first_day_of(year, 1) + number - is_julian;
}

/* Parses a daylight saving transition, ",day[/time]", into local seconds since 1970. */
static bool take_transition(ql_span *rest, int year, int64_t *local_seconds)
{
    int64_t day;
    if (!ql_span_take(rest, ",") || !rest->length)
        return false;
    if (!ql_span_take(rest, "M"))
        day = take_day_of_year(rest, year);
    else if (!take_weekday_of_month(rest, year, &day))
        return false;
    *local_seconds = day * DAY + (ql_span_take(rest, "/") ? take_duration(rest) : (int64_t)2 * HOUR);
    return true;
}

static int64_t posix_offset(ql_span rule, int64_t now)
{
    if (!take_zone_name(&rule))
        return 0;
    int64_t standard = -take_duration(&rule);
    if (!take_zone_name(&rule) || !rule.length)
        return standard;
    int64_t summer = ql_span_at(rule, 0) == ',' ? standard + HOUR : -take_duration(&rule);
    int year = ql_date_of(now + standard).year;
    int64_t start;
    int64_t end;
    if (!take_transition(&rule, year, &start) || !take_transition(&rule, year, &end))
        return standard;
    bool started = now >= start - standard;
    bool ended = now >= end - summer;
    return (start < end ? started && !ended : started || !ended) ? summer : standard;
}

static uint64_t big_endian(ql_span data, size_t offset, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value = value << 8 | (unsigned char)ql_span_at(data, offset + i);
    return value;
}

/* The length of a TZif header and its data (RFC 8536), whose times take `time_bytes` each. */
static size_t tzif_block_bytes(ql_span block, size_t time_bytes)
{
    const size_t item_bytes[] = {1, 1, time_bytes + 4, time_bytes + 1, TZIF_TYPE_BYTES, 1};
    size_t total = TZIF_HEADER_BYTES;
    for (size_t i = 0; i < QL_COUNT(item_bytes); i++)
        total += big_endian(block, 20 + 4 * i, 4) * item_bytes[i];
    return total;
}

int64_t ql_zone_offset(ql_span zone, int64_t unix_seconds)
{
    if (!ql_span_starts(zone, "TZif"))
        return posix_offset(zone, unix_seconds);
    ql_span block = ql_span_from(zone, tzif_block_bytes(zone, 4));
    size_t block_bytes = tzif_block_bytes(block, TZIF_TIME_BYTES);
    if (block_bytes > block.length)
        return 0;
    size_t transitions = big_endian(block, 32, 4);
    size_t past = 0;
    while (past < transitions &&
           (int64_t)big_endian(block, TZIF_HEADER_BYTES + past * TZIF_TIME_BYTES, TZIF_TIME_BYTES) <= unix_seconds)
        past++;
    ql_span later_years = ql_span_trim(ql_span_from(block, block_bytes));
    if (past == transitions && later_years.length)
        return posix_offset(later_years, unix_seconds);
    size_t type_indexes = TZIF_HEADER_BYTES + transitions * TZIF_TIME_BYTES;
    size_t type = past ? big_endian(block, type_indexes + past - 1, 1) : 0;
    return (int32_t)big_endian(block, type_indexes + transitions + type * TZIF_TYPE_BYTES, 4);
}

const char *ql_duration_text(uint64_t seconds, char buffer[QL_DURATION_BYTES])
{
    struct ql_text text = ql_text_in(buffer, QL_DURATION_BYTES);
    if (seconds >= DAY)
        ql_text_format(&text, "%lud%02luh", seconds / DAY, seconds % DAY / HOUR);
    else if (seconds >= HOUR)
        ql_text_format(&text, "%luh%02lum", seconds / HOUR, seconds % HOUR / MINUTE);
    else if (seconds >= MINUTE)
        ql_text_format(&text, "%lum%02lus", seconds / MINUTE, seconds % MINUTE);
    else
        ql_text_format(&text, "%lus", seconds);
    return buffer;
}
