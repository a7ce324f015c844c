/* Git's reftable format, on tables that are put together here. */
#include <stdio.h>

#include "folder/git.h"
#include "folder/reftable.h"
#include "unit/support/tree.h"
#include "unit/support/unit.h"

#define ID "\x01\x23\x45\x67\x89\xab\xcd\xef\x01\x23\x45\x67\x89\xab\xcd\xef\x01\x23\x45\x67"
#define HEX "0123456789abcdef0123456789abcdef01234567"
#define LATER_ID "ZZZZZZZZZZZZZZZZZZZZ"
#define LATER_HEX "5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a"
#define UPDATES "\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1"
#define HEADER "REFT\1\0\1\0" UPDATES
#define ONE_RESTART "\0\0\x1c\0\1"
/* A record is: bytes shared with the last name, 8 * the length of the rest + kind, the rest, when, value. */
#define HEAD_TO_MAIN "\0\043HEAD\0\017refs/heads/main"

struct table {
    char bytes[512];
    size_t length;
};

static void add(struct table *table, ql_span bytes)
{
    memcpy(table->bytes + table->length, bytes.bytes, bytes.length);
    table->length += bytes.length;
}

static void add_block(struct table *table, size_t start, ql_span records)
{
    add(table, QL_SPAN("r\0\0\0"));
    size_t last_of_length = table->length - 1;
    add(table, records);
    add(table, QL_SPAN(ONE_RESTART));
    table->bytes[last_of_length] = (char)(table->length - start);
}

static struct table table_of(ql_span header, ql_span records)
{
    struct table table = {0};
    add(&table, header);
    add_block(&table, 0, records);
    return table;
}

/* "?" where the table does not know it. */
static void assert_value(const struct table *table, const char *name, const char *expected)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    ql_span value = QL_SPAN("?");
    bool is_known = ql_reftable_find((ql_span){table->bytes, table->length}, ql_span_of(name), &value, &arena);
    assert_int_equal(is_known, strcmp(expected, "?") != 0);
    assert_span(value, expected);
    ql_arena_release(&arena);
}

static struct table two_blocks(void)
{
    enum { BLOCK_BYTES = 256 };
    struct table table = table_of(QL_SPAN(HEADER), QL_SPAN(HEAD_TO_MAIN "\0\140refs/heads/a\0"
                                                                        "\014\011b\0" ID "\013\031bad\0" LATER_ID
                                                                        "\014\011b\0" LATER_ID));
    table.length = BLOCK_BYTES;
    /* 18 * 8 + 2 takes two bytes. */
    add_block(&table, BLOCK_BYTES, QL_SPAN("\0\200\022refs/tags/version1\0" ID LATER_ID "\021\0112\0" LATER_ID));
    add(&table, QL_SPAN(HEADER));
    return table;
}

TEST(names_share_their_starts_and_fill_several_blocks)
{
    struct table table = two_blocks();
    assert_value(&table, "HEAD", "ref: refs/heads/main");
    assert_value(&table, "refs/heads/a", "");
    assert_value(&table, "refs/heads/ab", HEX);
    assert_value(&table, "refs/heads/bb", LATER_HEX);
    assert_value(&table, "refs/tags/version1", HEX);
    assert_value(&table, "refs/tags/version2", LATER_HEX);
    assert_value(&table, "refs/heads/b", "?");
    assert_value(&table, "refs/heads/cb", "?");
}

TEST(the_second_version_may_have_longer_ids)
{
    struct table table = table_of(QL_SPAN("REFT\2\0\1\0" UPDATES "s256"), QL_SPAN("\0\041HEAD\0" ID "ZZZZZZZZZZZZ"));
    assert_value(&table, "HEAD", HEX "5a5a5a5a5a5a5a5a5a5a5a5a");
}

TEST(a_damaged_table_gives_no_half_of_an_id)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    for (size_t place = 0; place < two_blocks().length; place++) {
        for (int byte = 0; byte < 256; byte += 51) {
            struct table table = two_blocks();
            ql_span value = QL_SPAN("");
            table.bytes[place] = (char)byte;
            ql_reftable_find((ql_span){table.bytes, byte ? table.length : place}, QL_SPAN("refs/tags/version2"), &value,
                             &arena);
            assert_true(value.length == 0 || value.length == strlen(HEX) || ql_span_starts(value, "ref: "));
        }
    }
    ql_arena_release(&arena);
}

static void save(const char *path, ql_span records)
{
    struct table table = table_of(QL_SPAN(HEADER), records);
    FILE *file = fopen(tree_path(path), "w");
    assert_true(file && fwrite(table.bytes, table.length, 1, file) == 1 && fclose(file) == 0);
}

TEST(the_newest_table_that_knows_a_reference_counts)
{
    tree_write("/.git/HEAD", "ref: refs/heads/.invalid\n");
    tree_write("/.git/reftable/tables.list", "old.ref\nnew.ref\nother.ref\n");
    save("/.git/reftable/old.ref", QL_SPAN(HEAD_TO_MAIN "\0\171refs/heads/main\0" ID));
    save("/.git/reftable/new.ref", QL_SPAN("\0\171refs/heads/main\0" LATER_ID));
    save("/.git/reftable/other.ref", QL_SPAN("\0\171refs/heads/side\0" ID));
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct ql_git_head head;
    assert_true(ql_git_read_head(tree_path(""), &head, &arena));
    assert_span(head.commit, LATER_HEX);
    assert_span(head.branch, "main");
    ql_arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_share_their_starts_and_fill_several_blocks),
        cmocka_unit_test(the_second_version_may_have_longer_ids),
        cmocka_unit_test(a_damaged_table_gives_no_half_of_an_id),
        cmocka_unit_test_setup_teardown(the_newest_table_that_knows_a_reference_counts, tree_setup, tree_teardown),
    };
    return cmocka_run_group_tests_name("reftable", tests, NULL, NULL);
}
