#include "reading/label.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

enum { NONE = QL_NO_LABEL_RANK };

/* No two rows are the same writer. */
static const struct {
    const char *labels;
    int rank;
    bool is_certain;
} forms[] = {
    {"[rank0]:", 0, true},
    {"[rank12]: ", 12, true},
    {"[rank: 5] ", 5, true},
    {"[default1]:", 1, true},
    {"[trainer1]:", 1, false},
    {"[default1]:[rank9]: ", 9, true},
    {"[1,0]<stderr>:", 0, true},
    {"[2,0]<stderr>:", 0, true},
    {"Sun Mar  1 09:00:00 2026[1,2]<stdout>:", 2, true},
    {"[prterun-node-71@1,3]<stderr>: ", 3, true},
    {"[Sun Mar  1 09:00:00 2026][1,4][node7:812]<stdout>: ", 4, true},
    {"[6]<stderr>:", 6, true},
    {"Sun Mar  1 09:00:00 2026[7]<stdout>:", 7, true},
    {"[3] ", 3, false},
    {"[3] [rank3]: ", 3, true},
    {"3: ", 3, false},
    {"  4: ", 4, false},
    {"0: [default2]:", 2, true},
    {"1: [default2]:", 2, true},
    {"(pid=812) ", NONE, true},
    {"(train pid=812) ", NONE, true},
    {"(train pid=813) ", NONE, true},
    {"(train pid=812, ip=10.0.0.2) ", NONE, true},
    {"(Shard(index=2) pid=812) ", NONE, true},
    {"(raylet) ", NONE, true},
    {"(raylet, ip=10.0.0.2) ", NONE, true},
    {"(VllmWorker rank=1 pid=812) ", 1, true},
    {"(Worker_TP3 pid=812) ", 3, true},
    {"(Worker_DP1_TP0 pid=812) ", NONE, true},
    {"(EngineCore_DP0 pid=80) (RayWorkerWrapper pid=812) ", 0, true},
};

static struct ql_labels labels_before(const char *labels, const char *text)
{
    struct buffer line = {0};
    buffer_print(&line, "%s%s", labels, text);
    char *exact = exact_copy(buffer_span(&line));
    struct ql_labels found = ql_labels_of((ql_span){exact, line.length});
    free(exact);
    buffer_release(&line);
    return found;
}

TEST(each_launchers_label_gives_its_length_and_rank)
{
    for (size_t i = 0; i < QL_COUNT(forms); i++)
        for (const char *const *text = STRINGS("loss 1", "", "7: x", "[7] x"); *text; text++) {
            struct ql_labels found = labels_before(forms[i].labels, *text);
            assert_that(found.length == strlen(forms[i].labels) && found.rank == forms[i].rank &&
                            found.is_certain == forms[i].is_certain,
                        "\"%s%s\": length %zu, rank %d", forms[i].labels, *text, found.length, found.rank);
        }
}

TEST(the_hash_distinguishes_writers)
{
    for (size_t i = 0; i < QL_COUNT(forms); i++) {
        uint64_t hash = labels_before(forms[i].labels, "a").hash;
        assert_that(hash, "\"%s\" has no hash", forms[i].labels);
        for (size_t j = 0; j < i; j++)
            assert_that(hash != labels_before(forms[j].labels, "a").hash, "\"%s\" is \"%s\"", forms[i].labels,
                        forms[j].labels);
    }
}

TEST(a_writer_keeps_its_hash_at_another_time_and_on_another_stream)
{
    static const char *const pairs[][2] = {
        {"[rank1]:", "[rank1]: "},
        {"[1,0]<stdout>:", "[1,0]<stderr>:"},
        {"Sun Mar  1 09:00:00 2026[7]<stdout>:", "Sun Mar  1 09:00:01 2026[7]<stdout>:"},
        {"3: ", " 3: "},
    };
    for (size_t i = 0; i < QL_COUNT(pairs); i++)
        assert_int_equal(labels_before(pairs[i][0], "a").hash, labels_before(pairs[i][1], "b").hash);
}

TEST(other_prefixes_are_no_labels)
{
    for (const char *const *text =
             STRINGS("", "[17:09:25] a", "[17:09:25]: a", "[epoch 1]: a", "[main]: a", "(see below) a", "12:30 a",
                     "  a", "[]:", "[0]:", "(loss 0.2) (f pid=1) a", "[3]\tvalid-auc:0.9", "[1,2] a", "[3/10] a",
                     "1234567: a", "(rapid=1) a", "(pid=none) a", "(f pid=1", "[1,0]<stderr",
                     "Sun Mar  1 09:00:00 2026 a", "[Sun Mar  1 09:00:00 2026] [3] a");
         *text; text++) {
        struct ql_labels found = labels_before(*text, "");
        assert_that(!found.length && !found.hash && found.rank == NONE, "\"%s\" has a label", *text);
    }
}

TEST(unprefixed_anchors_a_pattern_behind_the_labels)
{
    struct rig *rig = rig_open("drop '^noise' unprefixed\ndrop '^hum'\ndrop 'rank1' unprefixed");
    for (size_t i = 0; i < QL_COUNT(forms); i++) {
        struct buffer lines = {0};
        const char *labels = forms[i].labels;
        buffer_print(&lines, "%snoise\n%smy noise\n%shum\n", labels, labels, labels);
        assert_string_equal(rig_fates(rig, lines.bytes), "HSS");
        buffer_release(&lines);
    }
    assert_string_equal(rig_fates(rig, "noise\nhum\n[rank1]:a\n[rank0]:rank1 left\n"), "HHSH");
    rig_close(rig);
}

TEST(unprefixed_keys_leave_the_labels_out)
{
    struct rig *rig = rig_open("once '^slow (\\w+)' unprefixed key=groups\nonce '^late' unprefixed key=line");
    assert_string_equal(rig_fates(rig, "[rank0]:slow disk\n[rank10]:slow disk\n[rank10]:slow link\n"), "SHS");
    assert_string_equal(rig_fates(rig, "0: late a\n1: late a\n1: late b\n"), "SHS");
    rig_close(rig);
}

TEST(an_unprefixed_cut_takes_the_labels_before_its_match)
{
    static const char *const cases[][2] = {
        {"[rank1]:STAGE x\n", ""},
        {"3: [rank3]: STAGE x\n", ""},
        {"40%|## |[default1]:[rank1]:STAGE x\n", "40%|## |"},
        {"40%|## |(f pid=7) STAGE x\n", "40%|## |"},
        {"3/9 (loss 0.2) (f pid=7) STAGE x\n", "3/9 (loss 0.2) "},
        {"epoch 3: STAGE x\n", "epoch 3: "},
        {"[rank1]:loss 2 STAGE x\n", "[rank1]:loss 2 "},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++) {
        struct rig *rig = rig_open("cut 'STAGE' unprefixed");
        rig_write(rig, cases[i][0]);
        rig_release(rig, QL_FLUSH_NOW);
        assert_buffer(rig->shown, cases[i][1]);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_launchers_label_gives_its_length_and_rank),
        cmocka_unit_test(the_hash_distinguishes_writers),
        cmocka_unit_test(a_writer_keeps_its_hash_at_another_time_and_on_another_stream),
        cmocka_unit_test(other_prefixes_are_no_labels),
        cmocka_unit_test(unprefixed_anchors_a_pattern_behind_the_labels),
        cmocka_unit_test(unprefixed_keys_leave_the_labels_out),
        cmocka_unit_test(an_unprefixed_cut_takes_the_labels_before_its_match),
    };
    return cmocka_run_group_tests_name("label", tests, NULL, NULL);
}
