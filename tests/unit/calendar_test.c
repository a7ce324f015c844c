#include <time.h>

#include "base/calendar.h"
#include "sys/files.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

#define YEAR_2026 1767225600L
#define YEAR_2200 7258118400L
#define SECONDS_PER_YEAR (366 * 86400L)

TEST(dates_agree_with_gmtime)
{
    for (time_t day = 0; day < YEAR_2200; day += 86400) {
        time_t now = day + (time_t)(roll(2) ? roll(86400) : 86399 * roll(2));
        struct tm expected;
        struct ql_date date = ql_date_of(now);
        gmtime_r(&now, &expected);
        assert_that(date.year == expected.tm_year + 1900 && date.month == expected.tm_mon + 1 &&
                        date.day == expected.tm_mday && date.hour == expected.tm_hour &&
                        date.minute == expected.tm_min && date.second == expected.tm_sec,
                    "at %ld", now);
    }
}

TEST(a_timestamp_has_microseconds_in_utc)
{
    char buffer[40];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_add_timestamp(&text, 1767607872 * QL_NS_PER_SECOND + 45678999);
    assert_string_equal(buffer, "2026-01-05T10:11:12.045678Z");
}

static void assert_offset_at(const char *name, ql_span zone, time_t now)
{
    struct tm local;
    localtime_r(&now, &local);
    int64_t offset = ql_zone_offset(zone, now);
    assert_that(offset == local.tm_gmtoff, "%s at %ld: %ld, not %ld", name, now, offset, local.tm_gmtoff);
}

/* Both sides of every full hour of one year, and so of its changes; then other years. */
static void assert_agrees_with_localtime(const char *name, ql_span zone)
{
    setenv("TZ", name, 1);
    tzset();
    for (time_t hour = YEAR_2026; hour < YEAR_2026 + SECONDS_PER_YEAR; hour += 3600) {
        assert_offset_at(name, zone, hour - 1);
        assert_offset_at(name, zone, hour);
    }
    for (int round = 0; round < 2000; round++)
        assert_offset_at(name, zone, SECONDS_PER_YEAR + (time_t)roll(YEAR_2200));
}

TEST(posix_zones_agree_with_localtime)
{
    const char *const zones[] = {
        "UTC0",
        "JST-9",
        "<+0545>-5:45",
        "CET-1CEST,M3.5.0,M10.5.0/3",
        "PST8PDT,M3.2.0,M11.1.0",
        "AEST-10AEDT,M10.1.0,M4.1.0/3",
        "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
        "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
        "IST-2IDT,M3.4.4/26,M10.5.0",
        "<+0330>-3:30<+0430>,J79/24,J263/24",
        "AAA3BBB,59,300",
    };
    for (size_t i = 0; i < QL_COUNT(zones); i++)
        assert_agrees_with_localtime(zones[i], ql_span_of(zones[i]));
}

static ql_span read_zone(const char *path, struct ql_arena *arena)
{
    ql_span zone = ql_read_file(path, 1 << 20, arena);
    if (!zone.length) {
        print_error("SKIPPED: %s is missing; install tzdata\n", path);
        skip();
    }
    return zone;
}

#define ZONES "/usr/share/zoneinfo/"

TEST(zone_files_agree_with_localtime)
{
    const char *const paths[] = {
        ZONES "UTC",          ZONES "America/New_York",    ZONES "Europe/Dublin",
        ZONES "Asia/Kolkata", ZONES "Australia/Lord_Howe", ZONES "Africa/Casablanca",
    };
    struct ql_arena arena = ql_arena_on(&heap_platform);
    for (size_t i = 0; i < QL_COUNT(paths); i++)
        assert_agrees_with_localtime(paths[i], read_zone(paths[i], &arena));
    ql_arena_release(&arena);
}

TEST(a_zone_that_cannot_be_read_is_utc)
{
    assert_int_equal(ql_zone_offset(QL_SPAN(""), YEAR_2026), 0);
    assert_int_equal(ql_zone_offset(QL_SPAN("Nowhere/City"), YEAR_2026), 0);
    struct ql_arena arena = ql_arena_on(&heap_platform);
    ql_span zone = read_zone(ZONES "America/New_York", &arena);
    for (size_t length = 4; length < zone.length; length++) {
        char *cut = exact_copy(ql_span_first(zone, length));
        int64_t offset = ql_zone_offset((ql_span){cut, length}, YEAR_2026);
        assert_that(offset == 0 || offset == -5 * 3600L, "%ld with %zu bytes", offset, length);
        free(cut);
    }
    ql_arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_agree_with_gmtime),           cmocka_unit_test(a_timestamp_has_microseconds_in_utc),
        cmocka_unit_test(posix_zones_agree_with_localtime),  cmocka_unit_test(zone_files_agree_with_localtime),
        cmocka_unit_test(a_zone_that_cannot_be_read_is_utc),
    };
    return cmocka_run_group_tests_name("calendar", tests, NULL, NULL);
}
