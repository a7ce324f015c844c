#include "reading/time.h"

#include "base/vector.h"
#include "reading/token.h"
#include "reading/words.h"

enum { FIRST_UNIX_TIME = 100 * 1000 * 1000, YEAR_MODULUS = 8, TIMESTAMPS_TO_RESYNC = 8, ISO_BYTES = 19 };
#define MS_PER_DAY (UINT64_C(24) * 3600 * 1000)
#define NO_TIME UINT64_MAX /* for text such as "55:00:00", which has a time's format but no valid value */

struct clock {
    uint64_t day; /* 0 without a date */
    uint64_t hours;
    uint64_t minutes;
    uint64_t seconds;
    bool has_seconds;
    bool has_weekday;
};

/* Returns the number of digits. Overflow is harmless, because the values are only compared. */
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

/* Every month has 31 days here, which at worst ends a period early. */
static uint64_t day_of(uint64_t year, uint64_t month, uint64_t day)
{
    return (year % YEAR_MODULUS * 12 + month % 13) * 31 + day % 32 + 1;
}

/* Returns a day number that is valid only for comparison, or 0. */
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
    /* A single number is a date only in glog's formats. */
    if (count == 1 && (digits == 3 || digits == 4 || digits == 8))
        return (fields[0] / 10000 % YEAR_MODULUS * 12 + fields[0] / 100 % 100) * 31 + fields[0] % 100 + 1;
    bool has_year_first = fields[0] > 31;
    has_day_first = !has_year_first && (has_day_first || fields[0] > 12);
    uint64_t month = fields[has_year_first || has_day_first];
    uint64_t day = fields[has_year_first ? 2 : !has_day_first];
    return count < 2 ? 0 : day_of(fields[has_year_first ? 0 : 2], month, day);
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

/* Skips a time zone, or the year that ctime puts last. */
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

/* `rest` starts behind the seconds, or behind the minutes if the time has no seconds. */
static inline struct ql_time finish_time(ql_span text, ql_span rest, struct clock clock)
{
    uint64_t ms = clock.has_seconds ? take_milliseconds(&rest) : 0;
    bool is_afternoon = ql_span_take(&rest, " PM") || ql_span_take(&rest, "PM");
    if (is_afternoon || ql_span_take(&rest, " AM") || ql_span_take(&rest, "AM"))
        clock.hours = clock.hours % 12 + (is_afternoon ? 12 : 0);
    else if (!clock.has_seconds && !clock.day)
        return (struct ql_time){0};
    take_ending(&rest, clock.has_weekday);
    ms += (((clock.day * 24 + clock.hours) * 60 + clock.minutes) * 60 + clock.seconds) * 1000;
    return (struct ql_time){text.length - rest.length, clock.hours < 24 ? ms : NO_TIME};
}

__attribute__((noinline, flatten)) static struct ql_time any_time(ql_span text)
{
    ql_span rest = text;
    unsigned name = meanings_of_name(text);
    struct clock clock = {.has_weekday = name & QL_WEEKDAY};
    if (!ql_is_digit(ql_span_at(text, 0)) && !(name & (QL_MONTH | QL_WEEKDAY)))
        return (struct ql_time){0};
    uint64_t seconds;
    if (ql_span_at(text, 10) == '.' && take_field(&rest, &seconds) == 10)
        return unix_time(text, rest, seconds);
    if (ql_span_find_byte(text, ':') == QL_NOT_FOUND)
        return (struct ql_time){0};
    rest = text;
    if (clock.has_weekday) {
        rest = ql_span_from(text, 3);
        ql_span_take_any(&rest, ", ");
    }
    clock.day = take_date(&rest);
    rest = clock.day ? rest : text;
    size_t digits = take_field(&rest, &clock.hours);
    if (!digits || digits > 2 || !ql_span_take(&rest, ":") || take_field(&rest, &clock.minutes) != 2)
        return (struct ql_time){0};
    digits = ql_is_digit(ql_span_at(rest, 1)) && ql_span_take(&rest, ":") ? take_field(&rest, &clock.seconds) : 0;
    /* Abseil writes "00:00:" and a Unix time until its logging is initialized. */
    if (digits > 2)
        return unix_time(text, rest, clock.seconds);
    clock.has_seconds = digits;
    return finish_time(text, rest, clock);
}

static bool starts_in_iso_form(ql_span text)
{
    if (text.length <= ISO_BYTES || text.bytes[0] != '2' || !ql_is_among(text.bytes[10], " T"))
        return false;
    /* Load 16 bytes from the year's last digit on, and turn each digit into '0'. */
    ql_vector bytes = ql_vector_at(text.bytes + 3);
    ql_vector form = bytes - ((bytes - '0') & ql_digits_in(bytes));
    return !ql_vector_has_any(form ^ ql_vector_at(text.bytes[10] == 'T' ? "0-00-00T00:00:00" : "0-00-00 00:00:00")) &&
           ql_is_digit(text.bytes[1]) && ql_is_digit(text.bytes[2]) && !ql_is_digit(text.bytes[ISO_BYTES]);
}

static uint64_t two_digits_at(ql_span text, size_t offset)
{
    return (uint64_t)(text.bytes[offset] * 10 + text.bytes[offset + 1] - '0' * 11);
}

__attribute__((flatten)) struct ql_time ql_time_of(ql_span text)
{
    /* Fast path: most loggers write "2026-03-01 09:00:00", whose fields are at fixed offsets. */
    if (!starts_in_iso_form(text))
        return any_time(text);
    uint64_t year = two_digits_at(text, 0) * 100 + two_digits_at(text, 2);
    struct clock clock = {day_of(year, two_digits_at(text, 5), two_digits_at(text, 8)), two_digits_at(text, 11),
                          two_digits_at(text, 14), two_digits_at(text, 17), .has_seconds = true};
    return finish_time(text, ql_span_from(text, ISO_BYTES), clock);
}

/* Ranks' lines are slightly out of order, so the clock never goes back. It resyncs when an older log is appended. */
bool ql_log_clock_advance(struct ql_log_clock *clock, struct ql_time timestamp)
{
    if (!timestamp.length || timestamp.ms == NO_TIME)
        return false;
    /* A time without a date is on the last timestamp's day, or on the next day. */
    if (timestamp.ms < MS_PER_DAY) {
        timestamp.ms += clock->last_timestamp_ms / MS_PER_DAY * MS_PER_DAY;
        timestamp.ms += timestamp.ms + MS_PER_DAY / 2 < clock->last_timestamp_ms ? MS_PER_DAY : 0;
    }
    bool is_behind = timestamp.ms + clock->shift_ms < clock->ms;
    if (!is_behind || timestamp.ms < clock->last_timestamp_ms)
        clock->timestamps_behind = 0;
    else if (timestamp.ms > clock->last_timestamp_ms && ++clock->timestamps_behind == TIMESTAMPS_TO_RESYNC)
        clock->shift_ms = clock->ms - timestamp.ms;
    clock->ms = is_behind ? clock->ms : timestamp.ms + clock->shift_ms;
    clock->last_timestamp_ms = timestamp.ms;
    return true;
}
