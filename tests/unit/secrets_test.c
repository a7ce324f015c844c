#include "folder/secrets.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

TEST(secrets_are_distinguished_from_their_look_alikes_by_name)
{
    const char *const *name = STRINGS("HF_TOKEN", "--token", "--api-key", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY",
                                      "db.password", "PGPASSWORD", "accessToken", "--hf_token", "MYSQL_PWD");
    for (; *name; name++)
        assert_that(ql_is_secret_name(ql_span_of(*name)), "%s", *name);
    name = STRINGS("--max-tokens", "--tokenizer", "TOKENIZERS_PARALLELISM", "--keyboard", "--author", "--path", "");
    for (; *name; name++)
        assert_that(!ql_is_secret_name(ql_span_of(*name)), "%s", *name);
}

/* The arguments with a space behind each. */
static const char *masked(const char *const *arguments)
{
    static char buffer[500];
    struct ql_text text = QL_TEXT(buffer);
    bool next_is_secret = false;
    for (; *arguments; arguments++) {
        ql_add_masked(&text, ql_span_of(*arguments), &next_is_secret);
        ql_text_add_char(&text, ' ');
    }
    return buffer;
}

#define MASKED(...) masked(STRINGS(__VA_ARGS__))

TEST(only_the_secret_is_masked)
{
    assert_string_equal(MASKED("--token=abc", "--lr=0.1"), "--token=*** --lr=0.1 ");
    assert_string_equal(MASKED("--password", "a b", "x"), "--password *** x ");
    assert_string_equal(MASKED("--use-auth", "--lr", "1"), "--use-auth --lr 1 ");
    assert_string_equal(MASKED("HF_TOKEN=abc python a.py"), "HF_TOKEN=*** python a.py ");
    assert_string_equal(MASKED("https://me:abc@host/a@b"), "https://***@host/a@b ");
    assert_string_equal(MASKED("--max-tokens", "5", "key", "hf_model", "a@b"), "--max-tokens 5 key hf_model a@b ");
}

TEST(a_url_keeps_what_says_where_it_leads)
{
    assert_string_equal(MASKED("get 'https://h/d/x.tar?a=1&b=2' --lr=1"), "get 'https://h/d/x.tar?***' --lr=1 ");
    assert_string_equal(MASKED("https://h/ping/0b5e7c1a-91f2-4c1e-8d3a-6f2b9e4d7a10/ok"), "https://h/ping/*** ");
    const char *const *plain = STRINGS(
        "s3://bucket/imagenet21k/year=2024/train-00017.tar", "tcp://10.0.0.1:29500",
        "https://huggingface.co/meta-llama/Llama-3.1-8B-Instruct", "why?a=1#b", "http://h/a /data/0b5e7c1a91f24c1e8d3a",
        "https://huggingface.co/HuggingFaceH4/zephyr-7b-beta", "gs://data/imagenet2012/checkpoint10000",
        "http://h:80/@org/InternVL2-8B", "git+https://h/org/tool.git@0b5e7c1a91f24c1e8d3a0b5e7c1a91f24c1e8d3a");
    for (; *plain; plain++)
        assert_memory_equal(MASKED(*plain), *plain, strlen(*plain));
}

TEST(no_usual_way_to_pass_a_secret_lets_it_through)
{
    const char *const arguments[] = {
        "--password=with SECRET inside",
        "--token='a SECRET'",
        "db.password=SECRET",
        "+wandb.api_key=SECRET",
        "python a.py --api-key SECRET --lr 1",
        "export API_KEY=\"a SECRET\"; run",
        "--url=postgres://me:SECRET@db/x",
        "redis://:SECRET@db",
        "s3://me:SECRET/a+SECRET/b@bucket/x",
        "https://me:SECRET's@host/x",
        "https://host/x?f='a'&sig=SECRET",
        "{\"u\": \"https:\\/\\/host\\/x?sig=SECRET\"}",
        "https://me:a=SECRET@host/",
        "https://host/x?a=1&access_token=SECRET&b=2",
        "https://host/x?sig=SECRET",
        "https://host?SECRET",
        "https://host?to=a@b&sig=SECRET",
        "https://me:a?SECRET@host/",
        "https://host/a=1,b/x?sig=SECRET",
        "https://host/x#SECRET",
        "--notify=https://hooks.example/services/T0/B0/SECRET",
        "https://chat.example/api/webhooks/1/SECRET",
        "https://api.example/bot12:a1SECRETb/send",
        "https://host/token/SECRET",
        "a://host/x,b://me:SECRET@host",
        "jdbc:db://host;password=SECRET",
        "{\"api_key\": \"SECRET\", \"n\": 1}",
        "{'api_key': 'SECRET'}",
        "Authorization: Bearer SECRET",
        "--header=Authorization: Bearer SECRET",
        "curl -H 'Authorization: Basic SECRET' host",
        "--env=HF_TOKEN=SECRET",
        "--login=hf_SECRETabcdefghijklmnopqrstuv",
    };
    size_t leaks = 0;
    for (size_t i = 0; i < QL_COUNT(arguments); i++) {
        const char *result = MASKED(arguments[i]);
        if (strstr(result, "SECRET")) {
            print_error("%s\n", result);
            leaks++;
        }
    }
    assert_int_equal(leaks, 0);
}

TEST(masked_text_is_at_most_four_times_as_long)
{
    const char *const parts[] = {"key", "-", "=", "\"",     "'", " ", ":", "://",
                                 "@",   "a", "&", "bearer", "?", "#", "/", "hook"};
    for (int round = 0; round < 20000; round++) {
        struct buffer argument = {0};
        for (size_t count = 1 + roll(8); count; count--)
            buffer_repeat(&argument, PICK(parts), 1);
        char buffer[300];
        struct ql_text text = QL_TEXT(buffer);
        char *exact = exact_copy(buffer_span(&argument));
        ql_add_masked(&text, (ql_span){exact, argument.length}, &(bool){roll(9) == 0});
        assert_that(text.length <= 4 * argument.length, "%s", argument.bytes);
        free(exact);
        buffer_release(&argument);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_distinguished_from_their_look_alikes_by_name),
        cmocka_unit_test(only_the_secret_is_masked),
        cmocka_unit_test(a_url_keeps_what_says_where_it_leads),
        cmocka_unit_test(no_usual_way_to_pass_a_secret_lets_it_through),
        cmocka_unit_test(masked_text_is_at_most_four_times_as_long),
    };
    return cmocka_run_group_tests_name("secrets", tests, NULL, NULL);
}
