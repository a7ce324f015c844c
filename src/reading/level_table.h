/*
 * The formats of lines that have a level although no prefix names one, and the grammars of the reports that they begin.
 *
 * A format resembles the printing program's own format string, and describes the start of a line:
 *   %d  digits                      %s  anything, or nothing
 *   %n  a dotted name, or nothing   %_  blanks, or nothing
 *   %w  a word without blanks       %$  the line's end, after any blanks
 *   %m  a message: the rest of the line, unless the rest is empty or only a metric's value
 *   %t  like %m, but the rest must not even start with a value
 */
#ifndef QL_READING_LEVEL_TABLE_H
#define QL_READING_LEVEL_TABLE_H

#include "rules/rule.h"

/* The states of the report parser: the type of report, and the section within the report. */
enum ql_report_part {
    QL_NO_REPORT,
    QL_LEAD_IN, /* announces a traceback */
    QL_FRAMES,
    QL_INTERRUPTED_FRAMES, /* frames, followed by one stray line */
    QL_MESSAGE,            /* an exception's first line, indented lines and known advice; the rest is info */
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

/* Each format sets one of `level`, `begins` and `joins`. All lines of a report are errors. */
struct ql_level_format {
    const char *format; /* must start with 4 plain bytes, or have 7 in a row, for the index */
    enum ql_level level;
    enum ql_report_part begins;
    enum ql_report_part joins; /* continues an open report, or else begins one */
};

struct ql_report_line {
    const char *format;
    enum ql_report_part then; /* the next state; 0 keeps the state */
    bool ends;
};

/* The transitions from one state. Blank lines belong to any report. A line without a transition ends the report. */
struct ql_report_grammar {
    const struct ql_report_line *lines; /* ends with a NULL format */
    enum ql_report_part if_indented;
    enum ql_report_part otherwise;
    bool is_unfinished; /* the report cannot end here, so any heading continues it */
};

enum { QL_MAX_LEVEL_FORMATS = 192 };

/* The first format that matches wins. */
extern const struct ql_level_format ql_level_formats[];
extern const size_t ql_level_format_count;
extern const struct ql_report_grammar ql_report_parts[QL_REPORT_PART_COUNT];

/* Both functions are defined in level_format.c. */
bool ql_format_matches(const char *format, ql_span text);
/* Returns the first of ql_level_formats that matches, or NULL. */
const struct ql_level_format *ql_find_level_format(ql_span text);

#endif
