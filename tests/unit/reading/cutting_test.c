/* However a stream is cut into writes, it holds the same lines. */
#include "unit/support/dice.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

static const char *const plain_parts[] = {
    "noise",
    "NaN",
    "STAGE",
    "head",
    "moved",
    "tick",
    "end",
    " ",
    "x",
    "12",
    "\n",
    "\n",
    "\n",
    "\t",
    "\xff",
    "\u00e9",
    "\x1b[31mred\x1b[0m",
};
static const char *const terminal_parts[] = {
    "\r", "\r\n", "\b", "\x1b", "\x1b[", "\x1b[31m", "\x1b[0m", "\x1b[m", "\x1b[A", "\x1b]0;t", "\a", "\n", "x", "12",
};

#define RULES "keep NaN\ndrop noise\ncut STAGE\ndrop 'head' lines=1\nredirect moved\nevery 2 tick\ndrop 'end$'\n"

static void roll_stream(struct buffer *stream, const char *const *parts, size_t part_count)
{
    buffer_release(stream);
    for (size_t count = roll(80); count; count--) {
        if (roll(100) == 0)
            buffer_repeat(stream, "y", roll(2) ? 8180 + roll(20) : roll(20000));
        else if (roll(50) == 0)
            buffer_add(stream, QL_SPAN("\0"));
        else
            buffer_repeat(stream, parts[roll(part_count)], 1);
    }
}

static void write_in_fragments(struct rig *rig, ql_span stream, bool with_releases)
{
    while (stream.length) {
        size_t length = 1 + roll(roll(8) ? 6 : 12000);
        rig->room = roll(4) ? SIZE_MAX : roll(50);
        rig->is_blocked = false;
        stream = ql_span_from(stream, rig_feed(rig, ql_span_first(stream, length), roll(2)));
        if (with_releases && roll(4) == 0)
            rig_release(rig, (enum ql_urgency)(1 + roll(QL_FLUSH_UNJUDGED)));
    }
    rig_release(rig, QL_FLUSH_NOW);
}

static void assert_same(const struct buffer *a, const struct buffer *b, int round)
{
    size_t same = 0;
    while (same < a->length && same < b->length && a->bytes[same] == b->bytes[same])
        same++;
    size_t from = same - ql_min(same, 40);
    assert_that(same == a->length && same == b->length, "in round %d at byte %zu:\n%.100s\nis not\n%.100s", round, same,
                buffer_string(a) + from, buffer_string(b) + from);
}

TEST(any_cutting_gives_the_same_lines_and_verdicts)
{
    struct buffer stream = {0};
    size_t hidden = 0;
    for (int round = 0; round < 1500; round++) {
        struct rig *whole = rig_open(RULES);
        struct rig *cut = rig_open(RULES);
        roll_stream(&stream, plain_parts, QL_COUNT(plain_parts));
        rig_feed(whole, buffer_span(&stream), false);
        rig_release(whole, QL_FLUSH_NOW);
        write_in_fragments(cut, buffer_span(&stream), false);
        assert_same(&whole->judged, &cut->judged, round);
        assert_same(&whole->shown, &cut->shown, round);
        assert_same(&whole->filed, &cut->filed, round);
        hidden += cut->hidden;
        rig_close(whole);
        rig_close(cut);
    }
    assert_true(hidden > 1000);
    buffer_release(&stream);
}

/* The host's own write is made for such a line, and it may come back with any end of it. */
TEST(an_ignored_line_and_each_of_its_ends_would_have_shown)
{
    struct buffer write = {0};
    const char *rules = "drop '^noise'\ncut STAGE\ndrop 'head' lines=1\nredirect moved\nevery 2 tick\n";
    size_t ignored = 0;
    for (int round = 0; round < 1500; round++) {
        struct rig *general = rig_open(rules);
        struct rig *fast = rig_open(rules);
        for (int step = 0; step < 30; step++) {
            buffer_release(&write);
            for (size_t count = 1 + roll(2); count; count--)
                buffer_repeat(&write,
                              roll(6) ? plain_parts[roll(QL_COUNT(plain_parts))]
                                      : terminal_parts[roll(QL_COUNT(terminal_parts))],
                              1);
            buffer_repeat(&write, "\n", roll(8) != 0);
            ql_span bytes = buffer_span(&write);
            if (ql_filter_ignores(fast->filter, &fast->context, bytes)) {
                bytes = ql_span_from(bytes, roll(2) ? 0 : roll(bytes.length));
                buffer_add(&fast->shown, bytes);
                ignored++;
            } else {
                rig_feed(fast, bytes, false);
            }
            rig_feed(general, bytes, false);
        }
        assert_same(&general->shown, &fast->shown, round);
        assert_same(&general->filed, &fast->filed, round);
        rig_close(general);
        rig_close(fast);
    }
    assert_true(ignored > 2000);
    buffer_release(&write);
}

TEST(the_fast_path_for_plain_lines_changes_nothing)
{
    struct buffer write = {0};
    size_t fast_writes = 0;
    for (int round = 0; round < 1500; round++) {
        struct rig *general = rig_open(RULES "copy 12");
        struct rig *fast = rig_open(RULES "copy 12");
        general->avoids_fast_path = true;
        general->files_fail = fast->files_fail = roll(4) == 0;
        for (int step = 0; step < 30; step++) {
            buffer_release(&write);
            for (size_t count = 1 + roll(3); count; count--)
                buffer_repeat(&write,
                              roll(6) ? plain_parts[roll(QL_COUNT(plain_parts))]
                                      : terminal_parts[roll(QL_COUNT(terminal_parts))],
                              1);
            buffer_repeat(&write, "y", roll(100) ? 0 : 8180 + roll(20));
            buffer_repeat(&write, "\n", roll(4) != 0);
            rig_feed(general, buffer_span(&write), false);
            rig_feed(fast, buffer_span(&write), false);
            if (roll(4) == 0) {
                ql_filter_interrupt(general->filter, &general->context);
                ql_filter_interrupt(fast->filter, &fast->context);
            }
            if (roll(4) == 0) {
                enum ql_urgency how = (enum ql_urgency)(1 + roll(QL_FLUSH_NOW));
                rig_release(general, how);
                rig_release(fast, how);
            }
        }
        fast_writes += fast->plain_lines;
        assert_same(&general->shown, &fast->shown, round);
        assert_same(&general->filed, &fast->filed, round);
        assert_int_equal(general->hidden, fast->hidden);
        rig_close(general);
        rig_close(fast);
    }
    assert_true(fast_writes > 5000);
    buffer_release(&write);
}

/* Each # becomes a digit. */
static const char *const job_lines[] = {
    "step ## loss 0.###\n",
    "2026-03-14 09:00:## INFO loaded shard #\n",
    "2026-03-14 09:00:## WARNING shard # is slow\n",
    "2026-03-14 09:00:## ERROR shard # is gone\n",
    "{\"level\":#0,\"msg\":\"a\"}\n",
    "[rank#]: ready\n",
    "#: ready\n",
    "[rank#]: Traceback (most recent call last):\n",
    "[rank#]:   File \"a.py\", line 1, in f\n",
    "[rank#]: ValueError: bad\n",
    "Traceback (most recent call last):\n",
    "    f(#)\n",
    "a.py:#: UserWarning: late\n",
    "\r #0%|===   | #/10 [00:0#<00:01, 9.9it/s]",
    " #0%|===   | #/10 [00:0#<00:01, 9.9it/s]\n",
    "the cache is still cold\n",
    "a piece ",
    "\n",
};

static struct rig *run_job(const struct buffer *writes, size_t count, bool avoids_fast_path)
{
    struct rig *rig = rig_open("drop 'shard 7'\nthin *\nmerge *\nfold 2 * level=warning\nfold 2 'cache' repeated");
    rig->avoids_fast_path = avoids_fast_path;
    rig_forget_ranks();
    rig_join_ranks(rig, (struct ql_merging){.authors = QL_LIKELY_LABELS});
    for (size_t i = 0; i < count; i++)
        rig_feed(rig, buffer_span(&writes[i]), false);
    rig_release(rig, QL_FLUSH_AT_END);
    return rig;
}

TEST(the_fast_paths_change_nothing_for_bars_ranks_and_folds)
{
    struct buffer writes[60] = {0};
    size_t fast_writes = 0;
    size_t hidden = 0;
    for (int round = 0; round < 1000; round++) {
        for (struct buffer *write = writes; write < writes + QL_COUNT(writes); write++) {
            buffer_release(write);
            for (size_t count = 1 + roll(3); count; count--)
                buffer_repeat(write, job_lines[roll(QL_COUNT(job_lines))], 1 + roll(2));
            for (char *c = write->bytes; c < write->bytes + write->length; c++)
                *c = (char)(*c == '#' ? '0' + (int)roll(10) : *c);
        }
        struct rig *general = run_job(writes, QL_COUNT(writes), true);
        struct rig *fast = run_job(writes, QL_COUNT(writes), false);
        assert_same(&general->shown, &fast->shown, round);
        assert_same(&general->hidden_text, &fast->hidden_text, round);
        assert_same(&general->notes, &fast->notes, round);
        fast_writes += fast->plain_lines;
        hidden += fast->hidden;
        rig_close(general);
        rig_close(fast);
    }
    assert_true(fast_writes > 20000 && hidden > 20000);
    for (size_t i = 0; i < QL_COUNT(writes); i++)
        buffer_release(&writes[i]);
}

static void add_flooding_line(struct buffer *line, const char *form)
{
    buffer_release(line);
    for (const char *c = form; *c; c++)
        buffer_add(line, (ql_span){*c == '#' ? &"0123456789"[roll(10)] : c, 1});
}

TEST(caching_a_floods_decision_changes_nothing)
{
    static const char *const rules[] = {
        "drop 'retry \\d+ of'\n",
        "drop 'retry [0-9]{2} of'\n",
        "drop 'retry [0-4]'\n",
        "keep 'of 7'\n",
        "keep '(\\d)\\1'\n",
        "keep 'host[^5]'\n",
        "keep '[/-0-9]$'\n",
        "keep '\\x33 '\n",
        "copy 'host0'\n",
        "cut 'of \\d'\n",
        "every 3 'retry'\n",
        "limit 9 'host(\\d)' key=groups\n",
        "limit 9 'host' key=line\n",
        "redirect 'host\\d took'\n",
        "drop 'took' lines=1\n",
        "drop '^retry' unprefixed\n",
        "drop '42' literal\n",
        "keep 'absent 12'\n",
        "drop 'took' stream=stdout\n",
        "drop *\n",
        "drop 'retry' level=warning\n",
        "keep * level=error\n",
        "drop 'retry' kind=result\n",
        "fold 5 'retry'\n",
        "fold 3 * level=warning\n",
    };
    static const char *const forms[] = {"retry ## of #, for the same old reason\n",
                                        "[rank#]: retry ## of #, once more\n", "host# took #.## seconds to answer #\n",
                                        "{\"level\":#0,\"msg\":\"retry 1# of #\"}\n"};
    struct buffer text = {0};
    size_t caching_rounds = 0;
    size_t dropped = 0;
    for (int round = 0; round < 600; round++) {
        buffer_release(&text);
        for (size_t count = 1 + roll(3); count; count--)
            buffer_repeat(&text, PICK(rules), 1);
        struct rig *judging = rig_open(buffer_string(&text));
        struct rig *caching = rig_open(buffer_string(&text));
        judging->avoids_fast_path = true;
        for (int step = 0; step < 500; step++) {
            add_flooding_line(&text, PICK(forms));
            rig_feed(judging, buffer_span(&text), false);
            bool is_dropped = ql_filter_drop_cached(caching->filter, &caching->context, buffer_span(&text));
            if (!is_dropped)
                rig_feed(caching, buffer_span(&text), false);
            caching->hidden += is_dropped;
            dropped += is_dropped;
        }
        assert_same(&judging->shown, &caching->shown, round);
        assert_same(&judging->filed, &caching->filed, round);
        assert_int_equal(judging->hidden, caching->hidden);
        caching_rounds += caching->filter->cache.count > 0;
        rig_close(judging);
        rig_close(caching);
    }
    assert_true(caching_rounds > 80 && dropped > 2000);
    buffer_release(&text);
}

TEST(with_no_matching_rule_bytes_out_equal_bytes_in)
{
    struct buffer stream = {0};
    for (int round = 0; round < 3000; round++) {
        struct rig *rig = rig_open(round % 2 ? "" : "drop never\ncut 'x{999}z' level<=info");
        roll_stream(&stream, terminal_parts, QL_COUNT(terminal_parts));
        write_in_fragments(rig, buffer_span(&stream), true);
        assert_same(&rig->shown, &stream, round);
        rig_close(rig);
    }
    buffer_release(&stream);
}

TEST(a_redirect_of_everything_loses_no_byte)
{
    struct buffer stream = {0};
    for (int round = 0; round < 2000; round++) {
        struct rig *rig = rig_open("redirect *");
        rig->files_fail = round % 2;
        roll_stream(&stream, terminal_parts, QL_COUNT(terminal_parts));
        write_in_fragments(rig, buffer_span(&stream), false);
        assert_same(rig->files_fail ? &rig->shown : &rig->filed, &stream, round);
        rig_close(rig);
    }
    buffer_release(&stream);
}

TEST(whole_lines_fare_as_under_grep)
{
    struct buffer stream = {0};
    for (int round = 0; round < 1000; round++) {
        struct buffer expected = {0};
        struct rig *rig = rig_open("drop noise");
        size_t matching = 0;
        roll_stream(&stream, plain_parts, QL_COUNT(plain_parts) - 1);
        buffer_repeat(&stream, "\n", 1);
        for (ql_span rest = buffer_span(&stream); rest.length;) {
            ql_span line = ql_span_split(&rest, '\n');
            if (ql_span_find(ql_span_first(line, 8192), QL_SPAN("noise")) == QL_NOT_FOUND)
                buffer_add(&expected, (ql_span){line.bytes, line.length + 1});
            else
                matching++;
        }
        write_in_fragments(rig, buffer_span(&stream), false);
        assert_same(&rig->shown, &expected, round);
        assert_int_equal(rig->hidden, matching);
        rig_close(rig);
        buffer_release(&expected);
    }
    buffer_release(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cutting_gives_the_same_lines_and_verdicts),
        cmocka_unit_test(an_ignored_line_and_each_of_its_ends_would_have_shown),
        cmocka_unit_test(the_fast_path_for_plain_lines_changes_nothing),
        cmocka_unit_test(the_fast_paths_change_nothing_for_bars_ranks_and_folds),
        cmocka_unit_test(caching_a_floods_decision_changes_nothing),
        cmocka_unit_test(with_no_matching_rule_bytes_out_equal_bytes_in),
        cmocka_unit_test(a_redirect_of_everything_loses_no_byte),
        cmocka_unit_test(whole_lines_fare_as_under_grep),
    };
    return cmocka_run_group_tests_name("cutting", tests, NULL, NULL);
}
