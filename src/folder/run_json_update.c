#include "folder/run_json_update.h"

#include <errno.h>
#include <unistd.h>

#include "base/calendar.h"
#include "folder/python.h"
#include "folder/run_json.h"
#include "job/run.h"
#include "process/streams.h"
#include "shm/header.h"
#include "sys/files.h"
#include "sys/os.h"

enum { MAX_MAPS_BYTES = 16 * 1024 * 1024, MAX_LIST_BYTES = 64 * 1024 };

/* Returns sys.version. Python allows this call before the interpreter is initialised. */
extern const char *Py_GetVersion(void) __attribute__((weak, visibility("default")));

/* run.json is edited as text. Only top-level members start a line with two spaces and a quote. */
#define NEXT_MEMBER ",\n  \""

struct amendment {
    struct ql_arena arena;
    ql_span json;
    ql_span input; /* the edit function's input */
};

/* Returns the member with its leading comma. For a missing member, returns an empty span just before "env". */
static ql_span find_member(ql_span json, const char *name)
{
    char buffer[64];
    struct ql_text start = QL_TEXT(buffer);
    ql_text_format(&start, NEXT_MEMBER "%s\": ", name);
    ql_span rest = ql_span_from(json, ql_span_find(json, ql_text_span(&start)));
    if (!rest.length)
        return ql_span_first(ql_span_from(json, ql_span_find(json, QL_SPAN(NEXT_MEMBER "env\": "))), 0);
    return ql_span_first(rest, 1 + ql_span_find(ql_span_from(rest, 1), QL_SPAN(NEXT_MEMBER)));
}

static void set_member(struct amendment *amendment, const char *name, ql_span value)
{
    ql_span json = amendment->json;
    ql_span old = find_member(json, name);
    size_t offset = (size_t)(old.bytes - json.bytes);
    size_t capacity = json.length + strlen(name) + value.length + sizeof NEXT_MEMBER "\": ";
    char *buffer = ql_arena_alloc(&amendment->arena, capacity);
    /* A file without "env" was changed by someone else, so leave the file alone. */
    if (!buffer || offset == json.length)
        return;
    struct ql_text edited = ql_text_in(buffer, capacity);
    ql_text_add(&edited, ql_span_first(json, offset));
    ql_text_format(&edited, NEXT_MEMBER "%s\": %.*s", name, QL_SPAN_ARGS(value));
    ql_text_add(&edited, ql_span_from(json, offset + old.length));
    amendment->json = ql_text_span(&edited);
}

static void amend(struct amendment *amendment, void (*edit)(struct amendment *))
{
    const char *folder = ql_shared_folder();
    const char *path = folder ? ql_arena_join(&amendment->arena, ql_span_of(folder), QL_SPAN("/run.json")) : NULL;
    int lock;
    if (!path || !ql_shared_lock(&lock))
        return;
    ql_span before = amendment->json = ql_read_file(path, QL_RUN_JSON_BYTES, &amendment->arena);
    edit(amendment);
    if (!ql_span_equal(amendment->json, before))
        ql_replace_file(path, amendment->json);
    ql_shared_unlock(lock);
}

static void edit_python(struct amendment *amendment)
{
    set_member(amendment, "python", amendment->input);
}

static void record_python(void *banner)
{
    /*
     * The first Python that runs a job with its stderr on a log is final. Until then each Python replaces the previous
     * entry. The stderr test skips tools that probe an interpreter, as those capture its stderr.
     */
    bool is_final = ql_python_runs_a_job(ql_run.arguments) && (ql_fd_classify(STDERR_FILENO) & QL_FD_LOG);
    if (is_final ? !ql_shared_is_first(QL_PYTHON_RECORDED) : *ql_shared_word(QL_PYTHON_RECORDED) != 0)
        return;
    struct amendment amendment = {.arena = ql_arena_on(&ql_os)};
    amendment.input = ql_describe_python(*(ql_span *)banner, &amendment.arena);
    if (amendment.input.length) {
        ql_shared_put(QL_PYTHON_TEXT, amendment.input);
        amend(&amendment, edit_python);
    }
    ql_arena_release(&amendment.arena);
}

void ql_run_json_add_python(void)
{
    /* Programs that only embed Python, such as gdb, also export Py_GetVersion, so check the name too. */
    if (!Py_GetVersion || !ql_span_contains(ql_run.program, "python"))
        return;
    int saved_errno = errno;
    ql_span banner = ql_span_of(Py_GetVersion());
    if (ql_run.settings.files == QL_FILES_IN_FOLDER && ql_shared_ensure())
        ql_exclusively(record_python, &banner);
    errno = saved_errno;
}

struct cuda_library {
    ql_span path;
    ql_span name;    /* such as libcudart */
    ql_span version; /* what follows ".so." in the file's name; may be empty */
};

/* Consumes `maps` up to the next mapping of a CUDA library. Each library has several mappings, so expect repeats. */
static bool next_cuda_library(ql_span *maps, struct cuda_library *library)
{
    while (maps->length) {
        ql_span line = ql_span_split(maps, '\n');
        ql_span path = ql_span_from(line, ql_span_find_byte(line, '/'));
        if (ql_span_ends(path, " (deleted)"))
            path.length -= strlen(" (deleted)");
        ql_span file = ql_span_base_name(path);
        size_t suffix = ql_span_find(file, QL_SPAN(".so"));
        /* A copy bundled in a wheel has a hash in its name: libcudart-d0da41ae.so.11.0. */
        ql_span name = ql_span_first(file, ql_min(suffix, ql_span_find_byte(file, '-')));
        if (suffix != QL_NOT_FOUND &&
            ql_span_in_list(name, QL_SPAN("libcuda,libcudart,libcudnn,libcublas,libnccl"), ',')) {
            *library = (struct cuda_library){path, name, ql_span_from(file, suffix + strlen(".so."))};
            return true;
        }
    }
    return false;
}

/* Extends the list that other processes wrote. A new libcudart or libcudnn also replaces the installed version. */
static void edit_cuda(struct amendment *amendment)
{
    char *buffer = ql_arena_alloc(&amendment->arena, MAX_LIST_BYTES);
    if (!buffer)
        return;
    struct ql_text list = ql_text_in(buffer, MAX_LIST_BYTES);
    ql_span member = find_member(amendment->json, "cuda_libraries");
    ql_span array = ql_span_from(member, ql_span_find_byte(member, '['));
    ql_text_add(&list, array.length ? ql_span_first(array, array.length - strlen("\n  ]")) : QL_SPAN("["));
    struct cuda_library library;
    for (ql_span maps = amendment->input; next_cuda_library(&maps, &library);) {
        char quoted[PATH_MAX];
        struct ql_text text = QL_TEXT(quoted);
        ql_text_add_json(&text, library.path);
        if (text.overflowed || ql_span_find(ql_text_span(&list), ql_text_span(&text)) != QL_NOT_FOUND)
            continue;
        ql_text_format(&list, "%s\n    %s", list.length > 1 ? "," : "", quoted);
        text = QL_TEXT(quoted);
        ql_text_add_json(&text, library.version);
        if (library.version.length && ql_span_is(library.name, "libcudart"))
            set_member(amendment, "cuda", ql_text_span(&text));
        if (library.version.length && ql_span_is(library.name, "libcudnn"))
            set_member(amendment, "cudnn", ql_text_span(&text));
    }
    ql_text_add(&list, QL_SPAN("\n  ]"));
    if (!list.overflowed)
        set_member(amendment, "cuda_libraries", ql_text_span(&list));
}

static void record_cuda(void *unused)
{
    (void)unused;
    struct amendment amendment = {.arena = ql_arena_on(&ql_os)};
    ql_span maps = amendment.input = ql_read_file("/proc/self/maps", MAX_MAPS_BYTES, &amendment.arena);
    if (next_cuda_library(&maps, &(struct cuda_library){0}))
        amend(&amendment, edit_cuda);
    ql_arena_release(&amendment.arena);
}

void ql_run_json_add_cuda(void)
{
    if (ql_shared_folder())
        ql_exclusively(record_cuda, NULL);
}

/* The input is "TIME STATUS". Where ranks started apart, a later rank does not overwrite an earlier failure. */
static void edit_end(struct amendment *amendment)
{
    ql_span status = amendment->input;
    ql_span earlier = find_member(amendment->json, "status");
    set_member(amendment, "ended", ql_span_split(&status, ' '));
    if (*ql_shared_word(QL_RUN_BEGAN_HERE) || !earlier.length || ql_span_ends(earlier, ": 0"))
        set_member(amendment, "status", status);
}

void ql_run_json_add_end(uint64_t ended_ns, int status)
{
    char buffer[64];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_add_char(&text, '"');
    ql_text_add_timestamp(&text, ended_ns);
    if (status == QL_UNKNOWN_STATUS)
        ql_text_add(&text, QL_SPAN("\" null"));
    else
        ql_text_format(&text, "\" %d", status);
    struct amendment amendment = {ql_arena_on(&ql_os), .input = ql_text_span(&text)};
    amend(&amendment, edit_end);
    ql_arena_release(&amendment.arena);
}
