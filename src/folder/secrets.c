#include "folder/secrets.h"

#define BLANKS " \t\n"
#define SEPARATORS BLANKS "=&?,;{}\"'"

static bool is_one_of_nocase(ql_span word, const char *const *words)
{
    while (*words && !ql_span_is_nocase(word, *words))
        words++;
    return *words != NULL;
}

/* Words end at punctuation and before the capital in camelCase. */
static ql_span take_word(ql_span *rest)
{
    while (rest->length && !ql_is_letter(rest->bytes[0]))
        *rest = ql_span_from(*rest, 1);
    size_t length = rest->length > 0;
    while (ql_is_letter(ql_span_at(*rest, length)) && (rest->bytes[length] & 0x20) >= (rest->bytes[length - 1] & 0x20))
        length++;
    ql_span word = ql_span_first(*rest, length);
    *rest = ql_span_from(*rest, length);
    return word;
}

bool ql_is_secret_name(ql_span name)
{
    static const char *const anywhere[] = {"secret",        "secrets",    "password",    "passwd",    "passphrase",
                                           "apikey",        "credential", "credentials", "jwt",       "cookie",
                                           "authorization", "accesskey",  "authkey",     "authtoken", "pgpassword",
                                           "bearer",        NULL};
    static const char *const at_the_end[] = {"token", "key", "auth", "pass", "pwd", "pat", NULL};
    ql_span last = QL_SPAN("");
    for (ql_span word; (word = take_word(&name)).length; last = word)
        if (is_one_of_nocase(word, anywhere))
            return true;
    return is_one_of_nocase(last, at_the_end);
}

static bool looks_like_a_token(ql_span word)
{
    static const char *const prefixes[] = {"hf_",         "sk-",    "ghp_",  "gho_", "ghs_",
                                           "github_pat_", "glpat-", "xoxb-", "AKIA", NULL};
    const char *const *prefix = prefixes;
    while (*prefix && !ql_span_starts(word, *prefix))
        prefix++;
    size_t longest_run = 0;
    for (size_t i = 0, run = 0; *prefix && i < word.length; i++) {
        run = ql_is_letter(word.bytes[i]) || ql_is_digit(word.bytes[i]) ? run + 1 : 0;
        longest_run = run > longest_run ? run : longest_run;
    }
    return longest_run >= 20;
}

static size_t length_before(ql_span text, const char *terminators)
{
    size_t length = 0;
    while (length < text.length && !strchr(terminators, text.bytes[length]))
        length++;
    return length;
}

/* The offset just after a URL's "://", or 0 if there is no scheme. JSON may escape the slashes. */
static size_t after_scheme(ql_span word)
{
    size_t plain = ql_span_find(word, QL_SPAN("://"));
    size_t escaped = ql_span_find(word, QL_SPAN(":\\/\\/"));
    if (plain != QL_NOT_FOUND)
        return plain + strlen("://");
    return escaped == QL_NOT_FOUND ? 0 : escaped + strlen(":\\/\\/");
}

/* The length of "user:password@", or 0. Passwords often contain unescaped slashes and quotes. */
static size_t user_length(ql_span rest)
{
    ql_span authority = ql_span_first(rest, length_before(rest, BLANKS "/\"'"));
    ql_span port = ql_span_from(authority, ql_span_find_byte(authority, ':'));
    bool has_password =
        port.length && !ql_span_starts(authority, "[") && !ql_span_to_number(ql_span_from(port, 1), &(uint64_t){0});
    size_t length = has_password ? length_before(rest, BLANKS "@") : 0;
    length += length_before(ql_span_from(rest, length), BLANKS "/\"'");
    while (length && rest.bytes[length - 1] != '@')
        length--;
    return length;
}

static void add_without_url_user(struct ql_text *out, ql_span word)
{
    size_t start = after_scheme(word);
    size_t length = start ? user_length(ql_span_from(word, start)) : 0;
    ql_text_add(out, ql_span_first(word, start));
    ql_text_add(out, length ? QL_SPAN("***@") : QL_SPAN(""));
    ql_text_add(out, ql_span_from(word, start + length));
}

/* A name has few numbers, as in imagenet21k or InternVL2. A token is long, or alternates digits and letters. */
static bool looks_random(ql_span text)
{
    enum { DIGIT = 1, UPPER = 2, LOWER = 4 };
    for (size_t i = 0, run = 0, changes = 0, kinds = 0; i < text.length; i++) {
        char c = text.bytes[i];
        size_t kind = ql_is_letter(c) ? (c & 0x20 ? LOWER : UPPER) : ql_is_digit(c) * DIGIT;
        changes = kind && run ? changes + (ql_is_digit(c) != ql_is_digit(text.bytes[i - 1])) : 0;
        kinds = kind ? kinds | kind : 0;
        run = kind ? run + 1 : 0;
        if (run >= 20 || (run >= 8 && changes + (kinds == (DIGIT | UPPER | LOWER)) >= 3))
            return true;
    }
    return false;
}

/*
 * The offset in `word` at which a URL's query, fragment or secret path starts, or QL_NOT_FOUND. A path is secret from
 * the first segment that looks random, or that follows a segment such as "hooks" or "token".
 */
static size_t url_secret_start(ql_span word)
{
    size_t start = after_scheme(word);
    size_t mark = ql_min(ql_span_find_byte(word, '?'), ql_span_find_byte(word, '#'));
    /* A ? or # before an @ may be part of a password, so mask everything after the scheme. */
    if (ql_span_find_byte(ql_span_from(word, mark), '@') != QL_NOT_FOUND)
        return start;
    ql_span rest = ql_span_from(ql_span_first(word, mark), start);
    rest = ql_span_from(rest, start ? user_length(rest) : 0);
    for (bool is_host = start > 0, follows_keyword = false; rest.length; is_host = false) {
        ql_span segment = ql_span_split(&rest, '/');
        /* In pip's REPOSITORY.git@COMMIT, the commit looks random but is no secret. */
        ql_span name = ql_span_first(segment, ql_span_find(segment, QL_SPAN(".git@")));
        if (!is_host && (follows_keyword || looks_random(name)))
            return (size_t)(segment.bytes - word.bytes);
        follows_keyword = ql_span_contains(segment, "hook") || ql_is_secret_name(segment);
    }
    return mark == QL_NOT_FOUND ? mark : mark + 1;
}

/* A URL ends at a blank, or at the quote that encloses the URL. */
static const char *url_terminators(ql_span text, ql_span word)
{
    char before = ql_span_at(text, (size_t)(word.bytes - text.bytes) - 1);
    if (before == '\'')
        return BLANKS "'";
    return before == '"' ? BLANKS "\"" : BLANKS;
}

/* A quoted value ends at its closing quote, and a bare value at the first of `terminators`. */
static size_t secret_length(ql_span rest, const char *terminators)
{
    char quote = ql_span_at(rest, 0);
    if (quote == '"' || quote == '\'')
        return ql_min(ql_span_find_byte(ql_span_from(rest, 1), quote), rest.length) + 2;
    return 1 + length_before(ql_span_from(rest, 1), terminators);
}

/* A flag's value is the rest of its argument, a header's value is the rest of its line, and any other is one word. */
static const char *value_terminators(ql_span name, ql_span argument)
{
    if (ql_span_ends(name, ":"))
        return "\"'\n";
    return name.bytes == argument.bytes && name.bytes[0] == '-' ? "" : " \t\n&;";
}

/* A URL's password may contain separators, so a word with a URL extends at least to the @. */
static size_t word_length(ql_span text)
{
    size_t length = length_before(text, SEPARATORS);
    size_t start = after_scheme(ql_span_first(text, length));
    size_t user = start ? user_length(ql_span_from(text, start)) : 0;
    if (user)
        length = start + user + length_before(ql_span_from(text, start + user), SEPARATORS);
    return length ? length : 1;
}

/* The length of the text between a secret's name and its value: "=", blanks after a flag, or a colon. */
static size_t delimiter_length(ql_span name, ql_span rest)
{
    size_t length = ql_span_starts(rest, "\":") || ql_span_starts(rest, "':") ? 2 : 0;
    if (ql_span_at(rest, 0) == '=')
        return 1;
    if (!length && name.bytes[0] != '-' && !ql_span_ends(name, ":") && !ql_span_is_nocase(name, "bearer"))
        return 0;
    while (ql_span_at(rest, length) == ' ')
        length++;
    return length;
}

void ql_add_masked(struct ql_text *out, ql_span text, bool *next_is_secret)
{
    bool is_secret = *next_is_secret && !ql_span_starts(text, "--");
    *next_is_secret = false;
    if (is_secret) {
        ql_text_add(out, QL_SPAN("***"));
        return;
    }
    const char *url_ends = NULL; /* not NULL while inside a URL */
    for (ql_span rest = text; rest.length;) {
        ql_span word = ql_span_first(rest, word_length(rest));
        rest = ql_span_from(rest, word.length);
        if (after_scheme(word))
            url_ends = url_terminators(text, word);
        else if (url_ends && strchr(url_ends, word.bytes[0]))
            url_ends = NULL;
        size_t secret_start = url_ends ? url_secret_start(word) : QL_NOT_FOUND;
        if (secret_start != QL_NOT_FOUND) {
            add_without_url_user(out, ql_span_first(word, secret_start));
            ql_text_add(out, QL_SPAN("***"));
            rest = ql_span_from(rest, length_before(rest, url_ends));
            continue;
        }
        if (looks_like_a_token(word))
            ql_text_add(out, QL_SPAN("***"));
        else
            add_without_url_user(out, word);
        if (!ql_is_secret_name(word))
            continue;
        *next_is_secret = word.length == text.length && word.bytes[0] == '-';
        size_t delimiter = delimiter_length(word, rest);
        if (delimiter && delimiter < rest.length) {
            ql_text_format(out, "%.*s***", QL_SPAN_ARGS(ql_span_first(rest, delimiter)));
            rest = ql_span_from(rest, delimiter);
            rest = ql_span_from(rest, secret_length(rest, value_terminators(word, text)));
        }
    }
}
