/* Prints differences as diff(1) does, under headings. */
#include "cli/diff/sides.h"

#include "cli/common/console.h"
#include "cli/common/text.h"

static const char *names[QL_SIDES];
static const char *open_heading;

void ql_name_sides(const char *first, const char *second)
{
    names[QL_FIRST] = first;
    names[QL_SECOND] = second;
}

void ql_begin_difference(const char *heading, enum ql_side side)
{
    for (enum ql_side named = 0; !open_heading && named < QL_SIDES; named++) {
        fputs(named == QL_FIRST ? "--- " : "+++ ", stdout);
        ql_print_sanitized(stdout, ql_span_of(names[named]), QL_ANY_WIDTH);
        putchar('\n');
    }
    if (!open_heading || strcmp(heading, open_heading) != 0)
        printf("%s%s%s\n", ql_style(stdout, QL_BOLD), heading, ql_style(stdout, QL_STYLE_RESET));
    open_heading = heading;
    printf("%s%s ", ql_style(stdout, side == QL_FIRST ? QL_RED : QL_GREEN), side == QL_FIRST ? "-" : "+");
}

void ql_end_difference(void)
{
    puts(ql_style(stdout, QL_STYLE_RESET));
}
