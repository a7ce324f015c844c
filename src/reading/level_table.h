/*
 * The lines that have a level although no prefix names one, and the reports that some of them begin.
 *
 * A format is like the writer's own format string, and describes the start of a line:
 *   %d  digits                      %s  anything, or nothing
 *   %n  a dotted name, or nothing   %_  blanks, or nothing
 *   %w  a word without blanks       %$  the line's end, blanks aside
 *   %m  a message: the rest of the line, unless that is empty or only a metric's value
 *   %t  the same, but it must not even start with a value
 */
#ifndef QL_READING_LEVEL_TABLE_H
#define QL_READING_LEVEL_TABLE_H

#include "rules/rule.h"

/* Where in which kind of report a writer is. */
enum ql_report_part {
    QL_NO_REPORT,
    QL_LEAD_IN, /* announces a traceback */
    QL_FRAMES,
    QL_INTERRUPTED_FRAMES, /* by one stray line */
    QL_MESSAGE,            /* an exception's, with what Java and Node print under it */
    QL_GROUP,
    QL_BOX,
    QL_UNDER_BOX,
    QL_TORCHRUN_HEAD,
    QL_TORCHRUN_FAILURES,
    QL_NATIVE_STACK,
    QL_GO_PANIC,
    QL_RUST_HEAD,
    QL_RUST_PANIC,
    QL_SANITIZER,
    QL_OPEN_MPI_ERROR,
    QL_OPEN_MPI_HELP,
    QL_MPICH_ERROR,
    QL_JVM_CRASH,
    QL_REPORT_PART_COUNT,
};

/* Has one of `level`, `begins` and `joins`. All lines of a report are errors. */
struct ql_level_format {
    const char *format; /* starts with 4 plain bytes, or has 7 in a row: lines are looked up by these */
    enum ql_level level;
    enum ql_report_part begins;
    enum ql_report_part joins; /* begins a report only if none is open */
};

struct ql_report_line {
    const char *format;
    enum ql_report_part then; /* unset, the part stays */
    bool ends;
};

/* Blank lines belong to any report. A line that nothing here provides for is outside it, and ends it. */
struct ql_report_grammar {
    const struct ql_report_line *lines; /* up to one without a format */
    enum ql_report_part if_indented;
    enum ql_report_part otherwise;
    bool is_unfinished; /* so any heading continues it */
};

enum { QL_MAX_LEVEL_FORMATS = 192 };

/* The first that matches counts. */
extern const struct ql_level_format ql_level_formats[];
extern const size_t ql_level_format_count;
extern const struct ql_report_grammar ql_report_parts[QL_REPORT_PART_COUNT];

/* level_format.c matches lines against these. */
bool ql_format_matches(const char *format, ql_span text);
/* The first of ql_level_formats that matches, or NULL. */
const struct ql_level_format *ql_find_level_format(ql_span text);

#endif
