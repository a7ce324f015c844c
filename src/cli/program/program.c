#include "cli/program/program.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "sys/files.h"

enum { HEAD_BYTES = 256, MAX_INTERPRETERS = 5, MAX_NAMES_BYTES = 4096, MAX_NOTES_BYTES = 1024, GO_BUILD_ID_NOTE = 4 };

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

static enum ql_program_kind try_path(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return QL_PROGRAM_MISSING;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? QL_PROGRAM_UNKNOWN : QL_PROGRAM_NOT_EXECUTABLE;
}

/* Returns QL_PROGRAM_UNKNOWN if an executable file was found. */
static enum ql_program_kind look_up(ql_span command, bool may_search, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s", QL_SPAN_ARGS(command));
    if (!may_search || !command.length || ql_span_find_byte(command, '/') != QL_NOT_FOUND)
        return try_path(path);
    enum ql_program_kind outcome = QL_PROGRAM_MISSING;
    const char *rest = getenv("PATH");
    for (rest = rest ? rest : "/bin:/usr/bin";; rest++) {
        ql_span directory = {rest, strcspn(rest, ":")};
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%.*s%s/%.*s", QL_SPAN_ARGS(directory), directory.length ? "" : ".",
                 QL_SPAN_ARGS(command));
        enum ql_program_kind found = try_path(candidate);
        if (found > outcome) {
            outcome = found;
            memcpy(path, candidate, PATH_MAX);
        }
        rest += directory.length;
        if (!*rest || outcome == QL_PROGRAM_UNKNOWN)
            return outcome;
    }
}

static ql_span read_at(int fd, uint64_t offset, uint64_t length, void *buffer, size_t capacity)
{
    ssize_t count = pread(fd, buffer, ql_min(length, capacity), (off_t)offset);
    return (ql_span){buffer, count > 0 ? (size_t)count : 0};
}

static bool read_entry(int fd, uint64_t table, size_t index, void *entry, size_t bytes)
{
    return read_at(fd, table + index * bytes, bytes, entry, bytes).length == bytes;
}

static bool has_go_sections(int fd, const Elf64_Ehdr *header)
{
    Elf64_Shdr section;
    char buffer[MAX_NAMES_BYTES];
    if (!header->e_shoff || !read_entry(fd, header->e_shoff, header->e_shstrndx, &section, sizeof section))
        return false;
    ql_span names = read_at(fd, section.sh_offset, section.sh_size, buffer, sizeof buffer);
    return ql_span_contains(names, ".go.buildinfo") || ql_span_contains(names, ".gopclntab");
}

/* Go's build id note survives in a program whose section table was stripped. */
static bool has_go_note(int fd, const Elf64_Phdr *segment)
{
    static const struct {
        uint32_t type;
        char name[4];
    } note = {GO_BUILD_ID_NOTE, "Go"};
    char buffer[MAX_NOTES_BYTES];
    ql_span notes = read_at(fd, segment->p_offset, segment->p_filesz, buffer, sizeof buffer);
    return ql_span_find(notes, (ql_span){(const char *)&note, sizeof note}) != QL_NOT_FOUND;
}

static enum ql_program_kind inspect_elf(int fd, const char *path)
{
    Elf64_Ehdr header;
    if (!read_entry(fd, 0, 0, &header, sizeof header))
        return QL_PROGRAM_UNKNOWN;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != OWN_MACHINE)
        return QL_PROGRAM_FOREIGN;
    char buffer[PATH_MAX];
    ql_span loader = QL_SPAN("");
    bool is_go = has_go_sections(fd, &header);
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_entry(fd, header.e_phoff, i, &segment, sizeof segment))
            return QL_PROGRAM_UNKNOWN;
        if (segment.p_type == PT_INTERP)
            loader = read_at(fd, segment.p_offset, segment.p_filesz, buffer, sizeof buffer);
        is_go |= segment.p_type == PT_NOTE && has_go_note(fd, &segment);
    }
    /* A loader that is run as a program has no PT_INTERP, so go by the file's own name. */
    ql_span name = ql_span_base_name(loader.length ? loader : ql_span_of(path));
    if (ql_span_starts(name, "ld-musl"))
        return QL_PROGRAM_MUSL;
    if (is_go)
        return QL_PROGRAM_GO;
    return loader.length || ql_span_starts(name, "ld-linux") ? QL_PROGRAM_DYNAMIC : QL_PROGRAM_STATIC;
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static ql_span take_word(ql_span *rest)
{
    *rest = ql_span_trim(*rest);
    size_t length = ql_min(ql_span_find_byte(*rest, ' '), ql_span_find_byte(*rest, '\t'));
    ql_span word = ql_span_first(*rest, length);
    *rest = ql_span_from(*rest, length);
    return word;
}

static enum ql_program_kind find_interpreter(ql_span head, char path[PATH_MAX])
{
    ql_span line = ql_span_from(ql_span_split(&head, '\n'), strlen("#!"));
    ql_span interpreter = take_word(&line);
    if (ql_span_is(ql_span_base_name(interpreter), "env"))
        for (ql_span word; (word = take_word(&line)).length;)
            if (word.bytes[0] != '-' && ql_span_find_byte(word, '=') == QL_NOT_FOUND)
                return look_up(word, true, path);
    return look_up(interpreter, false, path);
}

void ql_program_inspect(const char *command, struct ql_program *program)
{
    program->is_script = false;
    program->kind = look_up(ql_span_of(command), true, program->path);
    memcpy(program->executable, program->path, PATH_MAX);
    for (int depth = 0; program->kind == QL_PROGRAM_UNKNOWN && depth <= MAX_INTERPRETERS; depth++) {
        char buffer[HEAD_BYTES];
        int fd = ql_open(program->executable, O_RDONLY, 0);
        ql_span head = read_at(fd, 0, sizeof buffer, buffer, sizeof buffer);
        bool is_script = ql_span_starts(head, "#!");
        program->is_script |= is_script;
        if (is_script)
            program->kind = find_interpreter(head, program->executable);
        else if (gains_privileges(program->executable))
            program->kind = QL_PROGRAM_PRIVILEGED;
        else if (ql_span_starts(head, ELFMAG))
            program->kind = inspect_elf(fd, program->executable);
        ql_close(fd);
        if (!is_script)
            break;
    }
}

const char *ql_program_kind_text(enum ql_program_kind kind)
{
    static const char *const texts[] = {
        [QL_PROGRAM_MISSING] = "was not found",
        [QL_PROGRAM_NOT_EXECUTABLE] = "is not executable",
        [QL_PROGRAM_UNKNOWN] = "cannot be read, or is neither an ELF program nor a #! script",
        [QL_PROGRAM_DYNAMIC] = "is dynamically linked with glibc",
        [QL_PROGRAM_GO] = "is a Go program",
        [QL_PROGRAM_STATIC] = "is statically linked",
        [QL_PROGRAM_MUSL] = "is linked with musl",
        [QL_PROGRAM_PRIVILEGED] = "is set-uid, set-gid or has capabilities",
        [QL_PROGRAM_FOREIGN] = "is built for another architecture",
    };
    return texts[kind];
}

bool ql_program_needs_relay(enum ql_program_kind kind)
{
    return kind == QL_PROGRAM_GO || kind == QL_PROGRAM_STATIC || kind == QL_PROGRAM_MUSL || kind == QL_PROGRAM_FOREIGN;
}
