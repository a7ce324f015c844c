/* The interactive view of `top`. */
#include <stdlib.h>

#include "cli/add/change.h"
#include "cli/common/console.h"
#include "cli/common/text.h"
#include "cli/top/display.h"
#include "sys/clock.h"

#define KEYS "up/down select   m mute   u undo   q quit and print the rules"
enum { FIRST_PERIOD_MS = 400, OTHER_LINES = 4, DEFAULT_COLUMNS = 80, DEFAULT_ROWS = 24 };

struct mute {
    uint64_t key;
    char *rule;
};

struct view {
    struct ql_choice *choice;
    struct ql_tally tally;
    size_t selected;
    uint64_t selected_key; /* set once the user moves, so that the selection follows its row */
    size_t first_visible;
    size_t visible_count;
    struct mute *mutes;
    size_t mute_count;
    char *message;
};

static void set_message(struct view *view, char *message)
{
    free(view->message);
    view->message = message;
}

/* Erases before drawing: an erase after a full-width line would remove the last character. */
static void start_line(int row)
{
    printf("\033[%d;1H\033[0m\033[K", row);
}

static void draw_summary(const struct view *view, int columns)
{
    const struct ql_live_run *run = view->choice->run;
    char *summary =
        ql_format("%08lx  %.0f lines/s, %.0f shown ", run->id >> 32, view->tally.rate, view->tally.shown_rate);
    start_line(1);
    columns -= ql_print_sanitized(stdout, ql_span_of(summary), columns);
    for (ql_span rest = run->command; rest.length && columns > 1;) {
        putchar(' ');
        columns -= 1 + ql_print_sanitized(stdout, ql_span_split(&rest, '\0'), columns - 1);
    }
    free(summary);
}

static void draw_rows(struct view *view, int columns)
{
    const struct ql_tally *tally = &view->tally;
    view->first_visible = ql_min(view->first_visible, view->selected);
    if (view->selected >= view->first_visible + view->visible_count)
        view->first_visible = view->selected + 1 - view->visible_count;
    struct ql_table table = ql_table_for(tally, view->first_visible + view->visible_count, columns);
    start_line(2);
    fputs(ql_style(stdout, QL_BOLD), stdout);
    ql_print_table_row(table, NULL);
    for (size_t i = 0; i < view->visible_count; i++) {
        size_t index = view->first_visible + i;
        start_line(3 + (int)i);
        if (index == 0 && !tally->sorted_count)
            ql_print_sanitized(stdout,
                               ql_span_of(tally->seconds[0] > 0
                                              ? "The run is printing nothing; `quietlog why` shows its last lines."
                                              : "Listening..."),
                               columns);
        if (index >= tally->sorted_count)
            continue;
        const struct ql_row *row = tally->rows[index];
        printf("%s%s", index == view->selected ? "\033[7m" : "", row->latest.is_shown ? "" : ql_style(stdout, QL_DIM));
        printf("%*s", columns - ql_print_table_row(table, row), "");
    }
}

static void draw(struct view *view)
{
    struct ql_terminal_size size = ql_terminal_size();
    int columns = size.columns ? size.columns : DEFAULT_COLUMNS;
    int rows = size.rows ? size.rows : DEFAULT_ROWS;
    view->visible_count = rows > OTHER_LINES ? (size_t)(rows - OTHER_LINES) : 1;
    draw_summary(view, columns);
    draw_rows(view, columns);
    if (rows > OTHER_LINES) {
        start_line(rows - 1);
        ql_print_sanitized(stdout, ql_span_of(view->message), columns);
        start_line(rows);
        fputs(ql_style(stdout, QL_BOLD), stdout);
        ql_print_sanitized(stdout, QL_SPAN(KEYS), columns);
    }
    fflush(stdout);
}

static void move_by(struct view *view, long rows)
{
    const struct ql_tally *tally = &view->tally;
    if (!tally->sorted_count)
        return;
    long wanted = (long)view->selected + rows;
    view->selected = ql_min(wanted < 0 ? 0 : (size_t)wanted, tally->sorted_count - 1);
    view->selected_key = tally->rows[view->selected]->key;
}

static void follow_selected_row(struct view *view)
{
    const struct ql_tally *tally = &view->tally;
    view->selected = tally->sorted_count ? ql_min(view->selected, tally->sorted_count - 1) : 0;
    for (size_t i = 0; view->selected_key && i < tally->sorted_count; i++)
        if (tally->rows[i]->key == view->selected_key)
            view->selected = i;
}

static bool change(struct view *view, enum ql_added_change how, const char *rule)
{
    struct ql_change_result result = ql_change_added(view->choice, how, rule);
    bool was_changed = result.rules != NULL;
    set_message(view, result.problem ? result.problem : ql_format("%s: %s", how == QL_ADD ? "added" : "removed", rule));
    free(result.rules);
    return was_changed;
}

/* Muting a row again adds a wider rule, if the row's values have taken new forms since. */
static void mute(struct view *view)
{
    if (!view->tally.sorted_count)
        return;
    move_by(view, 0);
    const struct ql_row *row = view->tally.rows[view->selected];
    struct mute mute = {row->key, ql_row_muting_rule(row)};
    bool is_new = change(view, QL_ADD, mute.rule);
    for (size_t i = 0; i < view->mute_count; i++)
        is_new &= strcmp(view->mutes[i].rule, mute.rule) != 0;
    if (!is_new) {
        free(mute.rule);
        return;
    }
    view->mutes = ql_check_alloc(realloc(view->mutes, (view->mute_count + 1) * sizeof mute));
    view->mutes[view->mute_count++] = mute;
}

/* Undoes the selected row's mute, or else the latest mute. */
static void undo(struct view *view)
{
    if (!view->mute_count) {
        set_message(view, ql_format("nothing to undo; `quietlog add --clear` removes rules that were added earlier"));
        return;
    }
    size_t index = view->mute_count - 1;
    for (size_t i = 0; i < view->mute_count; i++)
        index = view->mutes[i].key == view->selected_key ? i : index;
    struct mute *mute = &view->mutes[index];
    if (change(view, QL_REMOVE_ADDED, mute->rule)) {
        free(mute->rule);
        memmove(mute, mute + 1, (--view->mute_count - index) * sizeof *mute);
    }
}

static void handle_key(struct view *view, int key)
{
    long all = (long)view->tally.sorted_count;
    if (key == QL_KEY_UP || key == 'k')
        move_by(view, -1);
    else if (key == QL_KEY_DOWN || key == 'j')
        move_by(view, 1);
    else if (key == QL_PAGE_UP || key == QL_PAGE_DOWN)
        move_by(view, (key == QL_PAGE_UP ? -1 : 1) * (long)view->visible_count);
    else if (key == QL_KEY_HOME || key == QL_KEY_END)
        move_by(view, key == QL_KEY_HOME ? -all : all);
    else if (key == 'm')
        mute(view);
    else if (key == 'u')
        undo(view);
}

void ql_top_view(struct ql_choice *choice, uint64_t period_ms)
{
    static struct view view;
    view.choice = choice;
    bool is_running = true;
    uint64_t due_ms = ql_steady_ms() + ql_min(period_ms, FIRST_PERIOD_MS);
    for (int key = QL_KEY_REDRAW; is_running && key != 'q'; key = ql_screen_key(QL_TALLY_POLL_MS)) {
        ql_tally_poll(&view.tally);
        handle_key(&view, key);
        bool is_due = ql_steady_ms() >= due_ms;
        if (is_due) {
            ql_tally_end_period(&view.tally);
            follow_selected_row(&view);
            is_running = ql_choice_is_running(choice);
            due_ms = ql_steady_ms() + period_ms;
        }
        if (is_due || key != QL_NO_KEY)
            draw(&view);
    }
    ql_screen_leave();
    if (!is_running)
        ql_error("the run has ended");
    if (view.mute_count)
        puts("# To mute these in later runs too, add them to quietlog.rules (a new file also needs `use default`):");
    for (size_t i = 0; i < view.mute_count; i++)
        puts(view.mutes[i].rule);
}
