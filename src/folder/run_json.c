#include "folder/run_json.h"

#include "base/calendar.h"
#include "base/version.h"
#include "folder/git.h"
#include "folder/machine.h"
#include "folder/secrets.h"
#include "folder/variables.h"
#include "job/run.h"
#include "shm/header.h"
#include "sys/files.h"
#include "sys/os.h"

enum { MAX_VALUE_BYTES = 4096 };

static void add_masked_string(struct ql_text *json, ql_span text, bool *next_is_secret, struct ql_arena *arena)
{
    size_t capacity = 4 * text.length + 8;
    char *buffer = ql_arena_alloc(arena, capacity);
    char nothing[1];
    struct ql_text masked = buffer ? ql_text_in(buffer, capacity) : QL_TEXT(nothing);
    ql_add_masked(&masked, text, next_is_secret);
    ql_text_add_json(json, ql_text_span(&masked));
}

static void add_command(struct ql_text *json, struct ql_arena *arena)
{
    ql_span words = ql_shared_get(QL_COMMAND_TEXT, arena);
    bool next_is_secret = false;
    ql_text_add(json, QL_SPAN(",\n  \"command\": ["));
    while (words.length) {
        add_masked_string(json, ql_span_split(&words, '\0'), &next_is_secret, arena);
        ql_text_add(json, words.length ? QL_SPAN(", ") : QL_SPAN(""));
    }
    ql_text_add_char(json, ']');
}

static void add_string_or_null(struct ql_text *json, ql_span value)
{
    if (value.length)
        ql_text_add_json(json, value);
    else
        ql_text_add(json, QL_SPAN("null"));
}

static void add_git(struct ql_text *json, enum ql_git_state state, struct ql_arena *arena)
{
    struct ql_git_head head;
    ql_text_add(json, QL_SPAN(",\n  \"git\": "));
    if (!ql_git_read_head(ql_run.inherited.directory, &head, arena)) {
        ql_text_add(json, QL_SPAN("null"));
        return;
    }
    ql_text_add(json, QL_SPAN("{\"commit\": "));
    add_string_or_null(json, head.commit);
    ql_text_add(json, QL_SPAN(", \"branch\": "));
    add_string_or_null(json, head.branch);
    if (state != QL_GIT_UNKNOWN)
        ql_text_format(json, ", \"dirty\": %s", state == QL_GIT_DIRTY ? "true" : "false");
    ql_text_add_char(json, '}');
}

static void add_environment(struct ql_text *json, struct ql_arena *arena)
{
    const char *separator = "";
    ql_text_add(json, QL_SPAN(",\n  \"env\": {"));
    for (const char **entry = ql_run.environment; *entry; entry++) {
        ql_span value = ql_span_of(*entry);
        ql_span name = ql_span_split(&value, '=');
        if (!ql_is_recorded_variable(name))
            continue;
        ql_text_format(json, "%s\n    ", separator);
        ql_text_add_json(json, name);
        ql_text_add(json, QL_SPAN(": "));
        add_masked_string(json, ql_span_first(value, MAX_VALUE_BYTES), &(bool){false}, arena);
        separator = ",";
    }
    ql_text_add(json, QL_SPAN("\n  }"));
}

void ql_run_json_write(const char *folder)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    char *buffer = ql_arena_alloc(&arena, QL_RUN_JSON_BYTES);
    const char *path = ql_arena_join(&arena, ql_span_of(folder), QL_SPAN("/run.json"));
    if (buffer && path) {
        struct ql_text json = ql_text_in(buffer, QL_RUN_JSON_BYTES);
        ql_text_format(&json, "{\n  \"format\": %d,\n  \"quietlog\": \"%s\"", QL_RUN_JSON_FORMAT, QL_VERSION);
        ql_json_add_member(&json, "name", ql_span_of(ql_run.settings.name));
        add_command(&json, &arena);
        ql_json_add_member(&json, "cwd", ql_span_of(ql_run.inherited.directory));
        ql_text_add(&json, QL_SPAN(",\n  \"started\": \""));
        ql_text_add_timestamp(&json, ql_shared_started_ns());
        ql_text_add_char(&json, '"');
        ql_json_add_member(&json, "host", ql_span_of(ql_run.host));
        ql_machine_describe(&json, "", ql_run.environment, &arena);
        add_git(&json, (enum ql_git_state)atomic_load(ql_shared_word(QL_GIT_STATE)), &arena);
        ql_span python = ql_shared_get(QL_PYTHON_TEXT, &arena);
        if (python.length)
            ql_text_format(&json, ",\n  \"python\": %.*s", QL_SPAN_ARGS(python));
        add_environment(&json, &arena); /* must be last: run_json_update.c inserts new members before "env" */
        ql_text_add(&json, QL_SPAN("\n}\n"));
        if (!json.overflowed)
            ql_replace_file(path, ql_text_span(&json));
    }
    ql_arena_release(&arena);
}

void ql_run_json_set_git_state(enum ql_git_state state)
{
    *ql_shared_word(QL_GIT_STATE) = state;
}
