#include "reading/time.h"

#include "reading/token.h"
#include "reading/words.h"

enum { FIRST_UNIX_TIME = 100 * 1000 * 1000, YEARS_TOLD_APART = 8, STAMPS_OF_ANOTHER_LOG = 8 };
#define MS_PER_DAY (UINT64_C(24) * 3600 * 1000)
#define NO_TIME UINT64_MAX /* of "55:00:00", which only has the form */

/* Returns how many digits it had. A value that overflows is only compared, like any other. */
static inline size_t take_field(ql_span *rest, uint64_t *value)
{
    size_t digits = 0;
    uint64_t sum = 0;
    for (uint64_t digit; digits < rest->length && (digit = (unsigned char)rest->bytes[digits] - (uint64_t)'0') < 10;
         digits++)
        sum = sum * 10 + digit;
    *rest = ql_span_from(*rest, digits);
    *value = sum;
    return digits;
}

static inline unsigned meanings_of_name(ql_span text)
{
    bool is_name = text.length > 3 && text.bytes[0] >= 'A' && text.bytes[0] <= 'Z' && !ql_is_letter(text.bytes[3]);
    return is_name ? ql_meanings_of((ql_span){text.bytes, 3}) : 0;
}

/* Returns a number for the day, or 0. Every month has 31 days here, which at worst ends a period early. */
static uint64_t take_date(ql_span *rest)
{
    uint64_t fields[3] = {0};
    size_t count = 0;
    size_t digits = 0;
    bool has_day_first = false;
    for (; count < 3 && ql_span_at(*rest, 2) != ':' && ql_span_at(*rest, 1) != ':'; count++) {
        if (ql_is_digit(ql_span_at(*rest, 0))) {
            digits = take_field(rest, &fields[count]);
        } else if (meanings_of_name(*rest) & QL_MONTH) {
            fields[count] = ql_month_of(ql_span_first(*rest, 3));
            has_day_first = count == 1;
            *rest = ql_span_from(*rest, 3);
        } else {
            return 0;
        }
        if (ql_span_take_any(rest, "-/., T_:") > 2)
            return 0;
    }
    /* One number is a date only in glog's forms. */
    if (count == 1 && (digits == 3 || digits == 4 || digits == 8))
        return (fields[0] / 10000 % YEARS_TOLD_APART * 12 + fields[0] / 100 % 100) * 31 + fields[0] % 100 + 1;
    bool has_year_first = fields[0] > 31;
    has_day_first = !has_year_first && (has_day_first || fields[0] > 12);
    uint64_t month = fields[has_year_first || has_day_first];
    uint64_t day = fields[has_year_first ? 2 : !has_day_first];
    return count < 2 ? 0 : (fields[has_year_first ? 0 : 2] % YEARS_TOLD_APART * 12 + month % 13) * 31 + day % 32 + 1;
}

static uint64_t take_milliseconds(ql_span *rest)
{
    if (!ql_is_digit(ql_span_at(*rest, 1)) || !ql_is_among(rest->bytes[0], ".,:"))
        return 0;
    size_t end = ql_skip_digits(*rest, 1);
    uint64_t ms = 0;
#pragma GCC unroll 3
    for (size_t i = 1; i <= 3; i++)
        ms = ms * 10 + (i < end ? (uint64_t)(rest->bytes[i] - '0') : 0);
    *rest = ql_span_from(*rest, end);
    return ms;
}

/* A zone, or the year that ctime puts last. */
static void take_ending(ql_span *rest, bool has_weekday)
{
    ql_span ending = ql_span_from(*rest, ql_span_at(*rest, 0) == ' ');
    if (ql_span_take(&ending, "UTC") || ql_span_take(&ending, "GMT") || ql_span_take(rest, "Z"))
        *rest = ending.length < rest->length ? ending : *rest;
    ending = *rest;
    if ((ql_span_take(&ending, "+") || ql_span_take(&ending, "-") || (has_weekday && ql_span_take(&ending, " "))) &&
        ql_span_take_any(&ending, "0123456789:") >= 4)
        *rest = ending;
}

static struct ql_time unix_time(ql_span text, ql_span rest, uint64_t seconds)
{
    uint64_t ms = seconds % FIRST_UNIX_TIME * 1000 + take_milliseconds(&rest);
    return (struct ql_time){text.length - rest.length, MS_PER_DAY + ms};
}

/* With its parts inlined, the rest of the text stays in registers. */
__attribute__((flatten)) struct ql_time ql_time_of(ql_span text)
{
    ql_span rest = text;
    uint64_t hours;
    uint64_t minutes;
    uint64_t seconds = 0;
    unsigned name = meanings_of_name(text);
    if (!ql_is_digit(ql_span_at(text, 0)) && !(name & (QL_MONTH | QL_WEEKDAY)))
        return (struct ql_time){0};
    if (ql_span_at(text, 10) == '.' && take_field(&rest, &seconds) == 10)
        return unix_time(text, rest, seconds);
    if (ql_span_find_byte(text, ':') == QL_NOT_FOUND)
        return (struct ql_time){0};
    rest = text;
    if (name & QL_WEEKDAY) {
        rest = ql_span_from(text, 3);
        ql_span_take_any(&rest, ", ");
    }
    uint64_t day = take_date(&rest);
    rest = day ? rest : text;
    size_t digits = take_field(&rest, &hours);
    if (!digits || digits > 2 || !ql_span_take(&rest, ":") || take_field(&rest, &minutes) != 2)
        return (struct ql_time){0};
    seconds = 0;
    digits = ql_is_digit(ql_span_at(rest, 1)) && ql_span_take(&rest, ":") ? take_field(&rest, &seconds) : 0;
    /* Abseil writes "00:00:" before a Unix time until it is set up. */
    if (digits > 2)
        return unix_time(text, rest, seconds);
    uint64_t ms = digits ? take_milliseconds(&rest) : 0;
    bool is_afternoon = ql_span_take(&rest, " PM") || ql_span_take(&rest, "PM");
    if (is_afternoon || ql_span_take(&rest, " AM") || ql_span_take(&rest, "AM"))
        hours = hours % 12 + (is_afternoon ? 12 : 0);
    else if (!digits && !day)
        return (struct ql_time){0};
    take_ending(&rest, name & QL_WEEKDAY);
    ms += (((day * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
    return (struct ql_time){text.length - rest.length, hours < 24 ? ms : NO_TIME};
}

/* Ranks' lines are a little out of order, and then the clock stands still. An older log that follows moves it again. */
bool ql_clock_follow(struct ql_log_clock *clock, struct ql_time stamp)
{
    if (!stamp.length || stamp.ms == NO_TIME)
        return false;
    /* A time without a date is of the last stamp's day, or of the next. */
    if (stamp.ms < MS_PER_DAY) {
        stamp.ms += clock->last_stamp_ms / MS_PER_DAY * MS_PER_DAY;
        stamp.ms += stamp.ms + MS_PER_DAY / 2 < clock->last_stamp_ms ? MS_PER_DAY : 0;
    }
    bool is_behind = stamp.ms + clock->shift_ms < clock->ms;
    if (!is_behind || stamp.ms < clock->last_stamp_ms)
        clock->stamps_behind = 0;
    else if (stamp.ms > clock->last_stamp_ms && ++clock->stamps_behind == STAMPS_OF_ANOTHER_LOG)
        clock->shift_ms = clock->ms - stamp.ms;
    clock->ms = is_behind ? clock->ms : stamp.ms + clock->shift_ms;
    clock->last_stamp_ms = stamp.ms;
    return true;
}
