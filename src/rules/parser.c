#include "rules/parser.h"

#include "base/spelling.h"
#include "rules/encoding.h"
#include "rules/statement.h"

/* The depth limit alone is not enough: includes that fan out could keep a host busy almost for ever. */
enum { MAX_FILES_READ = 1000, MAX_BYTES_READ = 16 * QL_MAX_FILE_BYTES };
/* Each rule is compared with each `off` name, so their number needs a limit. */
enum { MAX_OFF_NAMES = 1000 };

struct source {
    const char *label;
    ql_span directory;
    bool is_pack;
    bool switched_off;
};

static void parse_source(struct ql_parser *parser, struct source source, ql_span text);

static bool is_switched_off(const struct ql_parser *parser, ql_span name)
{
    for (const struct ql_off_name *off = parser->set->off_names; off && parser->is_second_pass; off = off->next)
        if (ql_span_equal(off->name, name))
            return true;
    return ql_span_in_list(name, parser->switched_off, ',');
}

/* A pack that is used twice is parsed once, or its `copy` rules and its counts would double. */
static void use_pack(struct ql_parser *parser, const struct ql_pack *pack)
{
    uint64_t bit = 1UL << (size_t)(pack - parser->packs) % QL_MAX_PACKS;
    if ((parser->packs_used & bit) || is_switched_off(parser, ql_span_of(pack->name)))
        return;
    parser->packs_used |= bit;
    parse_source(parser, (struct source){.label = pack->name, .is_pack = true}, (ql_span){pack->text, pack->length});
}

static bool report_unknown_pack(const struct ql_parser *parser, struct ql_lexer *lexer, ql_span name)
{
    struct ql_spelling spelling = {.typed = name};
    for (const struct ql_pack *pack = parser->packs; pack->name; pack++)
        ql_spelling_consider(&spelling, pack->name);
    if (spelling.best)
        return QL_PARSE_ERROR(lexer, name.bytes, "unknown pack \"%.*s\"; did you mean %s?", QL_EXCERPT(name),
                              spelling.best);
    return QL_PARSE_ERROR(lexer, name.bytes,
                          "unknown pack \"%.*s\"; `quietlog packs` lists them, and include reads a file",
                          QL_EXCERPT(name));
}

/* Calls `take` for each name in the rest of the line. Blanks or commas separate the names. */
static bool parse_names(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source,
                        bool (*take)(struct ql_parser *, struct ql_lexer *, const struct source *, ql_span name))
{
    while (!ql_lexer_at_end(lexer)) {
        struct ql_pattern_text names;
        if (!ql_lexer_string(lexer, &names))
            return false;
        for (ql_span rest = names.as_typed; rest.length;) {
            ql_span name = ql_span_split(&rest, ',');
            if (name.length && !take(parser, lexer, source, name))
                return false;
        }
    }
    return true;
}

static bool add_pack_name(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source, ql_span name)
{
    const struct ql_pack *pack = ql_find_pack(parser->packs, name);
    if (!pack)
        return report_unknown_pack(parser, lexer, name);
    if (!source->switched_off)
        use_pack(parser, pack);
    return true;
}

static bool parse_use(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source)
{
    if (ql_lexer_at_end(lexer))
        return QL_PARSE_ERROR(lexer, lexer->rest.bytes, "use needs the name of a pack, as in: use default");
    return parse_names(parser, lexer, source, add_pack_name);
}

static bool add_off_name(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source, ql_span name)
{
    struct ql_ruleset *set = parser->set;
    if (parser->is_second_pass || source->switched_off)
        return true;
    if (++parser->off_count > MAX_OFF_NAMES)
        return QL_PARSE_ERROR(lexer, name.bytes, "this is over the limit of 1,000 names; switch whole packs off");
    struct ql_off_name *off = ql_ruleset_check_alloc(set, QL_NEW(set->arena, struct ql_off_name, 1));
    if (!off)
        return false;
    *off = (struct ql_off_name){set->off_names, lexer->line, name};
    set->off_names = off;
    return true;
}

static bool parse_off(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source)
{
    if (ql_lexer_at_end(lexer))
        return QL_PARSE_ERROR(lexer, lexer->rest.bytes, "off needs the name of a pack or a rule, as in: off ffmpeg");
    return parse_names(parser, lexer, source, add_off_name);
}

static const char *check_include(struct ql_parser *parser, const struct ql_file_text *file)
{
    if (file->problem)
        return file->problem;
    if (file->text.length > QL_MAX_FILE_BYTES)
        return "it is over the limit of 4 MiB; split it";
    for (unsigned i = 0; i < parser->open_file_count; i++)
        if (parser->open_files[i] == file->identity)
            return "the includes form a cycle; remove this one";
    if (parser->open_file_count > QL_MAX_INCLUDE_DEPTH)
        return "includes go more than 16 deep; include it from further up";
    parser->bytes_read += file->text.length;
    if (++parser->files_read > MAX_FILES_READ || parser->bytes_read > MAX_BYTES_READ) {
        parser->aborted = true;
        return "the includes add up to more than 1000 files or 64 MiB; include each file once";
    }
    return NULL;
}

/* Returns NULL, or why the file could not be read. */
static const char *include_file(struct ql_parser *parser, const char *path, bool switched_off)
{
    struct ql_file_text file = parser->read_file(parser->context, path);
    const char *problem = check_include(parser, &file);
    if (problem)
        return problem;

    /* Switching off the pack NAME also switches off an included file NAME.rules. */
    ql_span stem = ql_span_base_name(ql_span_of(path));
    switched_off |= is_switched_off(parser, stem);
    if (ql_span_ends(stem, ".rules"))
        switched_off |= is_switched_off(parser, ql_span_first(stem, stem.length - strlen(".rules")));

    struct source source = {path, ql_span_directory(ql_span_of(path)), false, switched_off};
    parser->open_files[parser->open_file_count++] = file.identity;
    parse_source(parser, source, file.text);
    parser->open_file_count--;
    return NULL;
}

static bool parse_include(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source)
{
    lexer->rest = ql_trim_blanks(lexer->rest);
    const char *where = lexer->rest.bytes;
    struct ql_pattern_text name = {.text = {where, 0}};
    if (ql_lexer_at_quote(lexer)) {
        if (!ql_lexer_string(lexer, &name))
            return false;
        if (!ql_lexer_at_end(lexer))
            return QL_PARSE_ERROR(lexer, lexer->rest.bytes, "include takes one path; give each its own line");
    }
    while (!ql_lexer_at_end(lexer)) {
        ql_span word = ql_lexer_word(lexer);
        name.text.length = (size_t)(word.bytes + word.length - where);
    }
    if (!name.text.length)
        return QL_PARSE_ERROR(lexer, where, "include needs the path of a rules file");
    ql_span directory = ql_span_starts(name.text, "/") ? QL_SPAN("") : source->directory;
    const char *path = ql_ruleset_check_alloc(parser->set, ql_arena_join(parser->set->arena, directory, name.text));
    const char *problem = path ? include_file(parser, path, source->switched_off) : NULL;
    return !problem || QL_PARSE_ERROR(lexer, where, "cannot include %.*s: %s",
                                      QL_SPAN_ARGS(ql_span_first(ql_span_of(path), 1000)), problem);
}

static ql_span default_name(struct ql_ruleset *set, const struct ql_source_line *line)
{
    char buffer[QL_MAX_NAME_BYTES + 1];
    struct ql_text name = QL_TEXT(buffer);
    ql_text_add_file_name(&name, ql_span_first(ql_span_base_name(ql_span_of(line->file)), QL_MAX_NAME_BYTES - 12));
    ql_text_format(&name, ":%u", line->number);
    return ql_span_of(ql_ruleset_check_alloc(set, ql_arena_copy(set->arena, ql_text_span(&name))));
}

static bool add_rule(struct ql_parser *parser, struct ql_lexer *lexer, ql_span action, const struct source *source)
{
    struct ql_ruleset *set = parser->set;
    struct ql_rule parsed;
    if (!ql_parse_rule(lexer, action, &parsed))
        return false;
    if (set->rule_count == QL_MAX_RULES) {
        parser->aborted = true;
        return QL_PARSE_ERROR(lexer, action.bytes, "this is over the limit of 10,000 rules; merge or remove some");
    }
    struct ql_rule *rule = ql_ruleset_check_alloc(set, QL_NEW(set->arena, struct ql_rule, 1));
    if (!rule)
        return false;
    *rule = parsed;
    if (!rule->name.length)
        rule->name = default_name(set, &rule->source);
    rule->from_pack = source->is_pack;
    rule->from_auto = source->is_pack && strcmp(rule->source.file, "auto") == 0;
    rule->switched_off = source->switched_off || is_switched_off(parser, rule->name);
    *(parser->last_rule ? &parser->last_rule->next : &set->rules) = rule;
    parser->last_rule = rule;
    set->rule_count++;
    return true;
}

static bool add_example(struct ql_parser *parser, struct ql_lexer *lexer)
{
    struct ql_ruleset *set = parser->set;
    struct ql_example *example = ql_ruleset_check_alloc(set, QL_NEW(set->arena, struct ql_example, 1));
    if (!example || !ql_parse_example(lexer, example))
        return false;
    *(parser->last_example ? &parser->last_example->next : &set->examples) = example;
    parser->last_example = example;
    return true;
}

static bool parse_line(struct ql_parser *parser, struct ql_lexer *lexer, const struct source *source)
{
    size_t nul = ql_span_find_byte(lexer->rest, '\0');
    if (nul != QL_NOT_FOUND) {
        parser->aborted = true;
        return QL_PARSE_ERROR(lexer, lexer->rest.bytes + nul, "this is a NUL byte; save the file as UTF-8 text");
    }
    if (ql_lexer_at_end(lexer))
        return true;
    ql_span word = ql_lexer_word(lexer);
    if (ql_span_is_nocase(word, "use"))
        return parse_use(parser, lexer, source);
    if (ql_span_is_nocase(word, "off"))
        return parse_off(parser, lexer, source);
    if (ql_span_is_nocase(word, "include"))
        return parse_include(parser, lexer, source);
    if (ql_span_is_nocase(word, "expect"))
        return add_example(parser, lexer);
    return add_rule(parser, lexer, word, source);
}

/* Lines end in LF, CRLF, a lone CR, or the CR CR LF of a file that was converted twice. */
static ql_span take_line(ql_span *rest, bool has_carriage_returns)
{
    if (!has_carriage_returns)
        return ql_span_split(rest, '\n');
    size_t length = 0;
    while (length < rest->length && rest->bytes[length] != '\n' && rest->bytes[length] != '\r')
        length++;
    ql_span line = ql_span_first(*rest, length);
    ql_span ending = ql_span_from(*rest, length);
    *rest = ql_span_from(ending, ql_span_starts(ending, "\r\r\n") ? 3 : 1 + (size_t)ql_span_starts(ending, "\r\n"));
    return line;
}

static void parse_source(struct ql_parser *parser, struct source source, ql_span text)
{
    if (!text.length)
        return;
    ql_span rest = ql_decode_text(text, parser->set->arena);
    if (!rest.bytes) {
        ql_ruleset_check_alloc(parser->set, NULL);
        return;
    }
    ql_span_take(&rest, "\xEF\xBB\xBF");       /* UTF-8's byte order mark */
    rest.length -= ql_span_ends(rest, "\x1a"); /* DOS tools end a file with Ctrl-Z. */
    bool has_carriage_returns = ql_span_find_byte(rest, '\r') != QL_NOT_FOUND;
    for (unsigned number = 1; rest.length && !parser->aborted; number++) {
        ql_span line = take_line(&rest, has_carriage_returns);
        if (!line.length)
            continue;
        line = ql_restore_spaces(line, parser->set->arena);
        if (!line.bytes) {
            ql_ruleset_check_alloc(parser->set, NULL);
            return;
        }
        struct ql_lexer lexer = {parser->set, {source.label, number, line}, ql_trim_blanks(line)};
        parse_line(parser, &lexer, &source);
    }
}

void ql_parse_file(struct ql_parser *parser, const char *path)
{
    const char *problem = include_file(parser, path, false);
    if (problem)
        ql_ruleset_add_problem(parser->set, &(struct ql_source_line){.file = path}, NULL, "cannot read the rules: %s",
                               problem);
}

void ql_parse_pack(struct ql_parser *parser, const char *name)
{
    const struct ql_pack *pack = ql_find_pack(parser->packs, ql_span_of(name));
    if (pack)
        use_pack(parser, pack);
    else
        ql_ruleset_add_problem(parser->set, &(struct ql_source_line){.file = name}, NULL, "there is no such pack");
}

void ql_parse_text(struct ql_parser *parser, const char *label, ql_span directory, ql_span text)
{
    parse_source(parser, (struct source){.label = label, .directory = directory}, text);
}

bool ql_parser_begin_second_pass(struct ql_parser *parser)
{
    struct ql_ruleset *set = parser->set;
    if (!set->off_names || set->problems || parser->is_second_pass)
        return false;
    *set = (struct ql_ruleset){.arena = set->arena, .off_names = set->off_names};
    *parser = (struct ql_parser){
        set, parser->packs, parser->read_file, parser->context, parser->switched_off, .is_second_pass = true,
    };
    return true;
}
