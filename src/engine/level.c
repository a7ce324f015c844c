#include "engine/level.h"

#define NO_LEVEL QL_LEVEL_COUNT
enum { PREFIX_BYTES = 160, MAX_PREFIX_WORDS = 6 };

static size_t count_digits(ql_span text)
{
    size_t count = 0;
    while (ql_is_digit(ql_span_at(text, count)))
        count++;
    return count;
}

static bool contains(ql_span text, const char *part)
{
    return ql_span_find(text, ql_span_of(part)) != QL_NOT_FOUND;
}

static size_t launcher_prefix_length(ql_span text)
{
    ql_span head = ql_span_first(text, 60);
    if (ql_span_at(head, 0) == '(') {
        size_t end = ql_span_find(head, QL_SPAN(") "));
        return end != QL_NOT_FOUND && contains(ql_span_first(head, end), "pid=") ? end + 2 : 0;
    }
    size_t end = ql_span_at(head, 0) == '[' ? ql_span_find_byte(head, ']') : QL_NOT_FOUND;
    if (end == QL_NOT_FOUND || !ql_is_digit(head.bytes[end - 1]) || contains(ql_span_first(head, end), " ")) {
        size_t digits = count_digits(head);
        return digits && ql_span_starts(ql_span_from(head, digits), ": ") ? digits + 2 : 0;
    }
    ql_span after = ql_span_from(head, end + 1);
    if (ql_span_starts(after, "<stdout>:") || ql_span_starts(after, "<stderr>:"))
        return end + 1 + strlen("<stdout>:");
    if (ql_span_at(after, 0) != ':')
        return 0;
    /* PyTorch's own "[rank0]: " before a traceback has a space; torchrun's prefix has none. */
    return end + 2 + (ql_span_starts(head, "[rank") && ql_span_at(after, 1) == ' ');
}

ql_span ql_without_launcher_prefix(ql_span text)
{
    for (size_t length; (length = launcher_prefix_length(text));)
        text = ql_span_from(text, length);
    return text;
}

static enum ql_level level_of_letter(char letter)
{
    static const char letters[] = "VIWEF";
    const char *found = letter ? strchr(letters, letter == 'D' ? 'V' : letter) : NULL;
    return found ? (enum ql_level)(found - letters) : NO_LEVEL;
}

static enum ql_level level_of_word(ql_span word)
{
    static const struct {
        const char *word;
        enum ql_level level;
    } words[] = {
        {"trace", QL_DEBUG},     {"debug", QL_DEBUG}, {"verbose", QL_DEBUG},  {"info", QL_INFO},   {"warn", QL_WARNING},
        {"warning", QL_WARNING}, {"error", QL_ERROR}, {"critical", QL_FATAL}, {"fatal", QL_FATAL},
    };
    for (size_t i = 0; word.length >= 4 && i < QL_COUNT(words); i++)
        if (ql_span_is_nocase(word, words[i].word))
            return words[i].level;
    return NO_LEVEL;
}

/* glog and absl "W0518 11:58", c10 "[W518 11:58" and "[W file.cpp:1]", TensorFlow ": W path", ONNX "[W:onnxruntime". */
static enum ql_level level_by_letter(ql_span text)
{
    bool bracketed = ql_span_at(text, 0) == '[';
    ql_span after = ql_span_from(text, 1 + (size_t)bracketed);
    size_t digits = count_digits(after);
    bool has_date =
        digits >= 3 && ql_span_at(after, digits) == ' ' && count_digits(ql_span_from(after, digits + 1)) == 2;
    if (has_date || (bracketed && ql_span_at(after, 0) == ' '))
        return level_of_letter(ql_span_at(text, bracketed));

    size_t stamp = 0;
    while (stamp < text.length && text.bytes[stamp] && strchr("0123456789-:. ", text.bytes[stamp]))
        stamp++;
    ql_span rest = ql_span_from(text, stamp);
    if (stamp >= strlen("2026-01-05 10:11:12") && ql_span_at(rest, 1) == ' ' && text.bytes[stamp - 2] == ':')
        return level_of_letter(rest.bytes[0]);
    if (ql_span_at(rest, 0) == '[' && ql_span_starts(ql_span_from(rest, 2), ":onnxruntime"))
        return level_of_letter(rest.bytes[1]);
    return NO_LEVEL;
}

static bool is_word_character(char c)
{
    return ql_is_letter(c) || ql_is_digit(c) || c == '_' || c == '.' || c == '/';
}

static bool is_separator(ql_span gap)
{
    return contains(gap, "[") || contains(gap, "]") || contains(gap, ":") || contains(gap, " - ") ||
           contains(gap, "|") || contains(gap, "  ");
}

/*
 * A level's name among the first fields: "WARNING:root:", "time - name - ERROR - ", "[time] [warning]", "NCCL WARN".
 * The search ends where prose begins, so that "retrying after ERROR" stays info.
 */
static enum ql_level level_by_name(ql_span text)
{
    size_t gap_start = 0;
    bool after_prose = false;
    for (size_t start = 0, words = 0; start < text.length && words < MAX_PREFIX_WORDS; start++) {
        size_t end = start;
        bool is_alphabetic = true;
        for (; is_word_character(ql_span_at(text, end)); end++)
            is_alphabetic &= ql_is_letter(text.bytes[end]);
        if (end == start)
            continue;
        ql_span word = {text.bytes + start, end - start};
        ql_span gap = {text.bytes + gap_start, start - gap_start};
        if (after_prose && is_alphabetic && !is_separator(gap))
            break;
        enum ql_level level = level_of_word(word);
        char next = ql_span_at(text, end);
        bool is_capitals = !(word.bytes[word.length - 1] & 0x20);
        if (level != NO_LEVEL &&
            (is_capitals || (ql_span_ends(gap, "[") && next == ']') || (start == 0 && next == ':')))
            return level;
        after_prose = is_alphabetic && !is_capitals;
        words += is_alphabetic;
        start = gap_start = end;
    }
    return NO_LEVEL;
}

/* "train.py:7: UserWarning: text" */
static bool is_python_warning(ql_span text)
{
    size_t end = ql_span_find(ql_span_first(text, 1024), QL_SPAN("Warning: "));
    if (end == QL_NOT_FOUND)
        return false;
    while (end && is_word_character(text.bytes[end - 1]))
        end--;
    return end == 0 || (end > 3 && ql_span_ends(ql_span_first(text, end), ": ") && ql_is_digit(text.bytes[end - 3]));
}

static bool starts_with_any(ql_span text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (ql_span_at(text, 0) == **prefixes && ql_span_starts(text, *prefixes))
            return true;
    return false;
}

static bool begins_report(ql_span text, enum ql_report *report)
{
    static const char *const crash_headings[] = {
        "Fatal Python error", "terminate called", "*** Check failure stack trace", "*** Aborted at", "*** SIG", NULL,
    };
    static const char *const traceback_headings[] = {
        "Exception in thread ",
        "Exception ignored ",
        "During handling of the above exception",
        "The above exception was the direct cause",
        NULL,
    };
    if (ql_span_ends(text, "Traceback (most recent call last):"))
        *report = QL_IN_TRACEBACK;
    else if (starts_with_any(text, crash_headings))
        *report = QL_IN_CRASH_REPORT;
    else if (starts_with_any(text, traceback_headings))
        *report = QL_AFTER_TRACEBACK;
    else
        return false;
    return true;
}

static bool continues_report(ql_span text, enum ql_report *report)
{
    static const char *const crash_lines[] = {
        "Current thread ",
        "Thread 0x",
        "Stack (most recent",
        "Python runtime state",
        "Extension modules",
        "PC: ",
        "Exception raised ",
        "frame #",
        "*** ",
        "Stack trace:",
        "@ ",
        NULL,
    };
    enum ql_report before = *report;
    bool is_indented = ql_span_at(text, 0) == ' ' || ql_span_at(text, 0) == '\t';
    if (before == QL_IN_TRACEBACK) {
        /* The first line at the margin names the exception, and is the last. */
        *report = is_indented || !text.length ? QL_IN_TRACEBACK : QL_AFTER_TRACEBACK;
        return true;
    }
    if (before == QL_IN_CRASH_REPORT && (is_indented || starts_with_any(text, crash_lines)))
        return true;
    if (before != QL_NO_REPORT && !text.length)
        return true;
    *report = QL_NO_REPORT;
    return false;
}

enum ql_level ql_level_of(ql_span text, enum ql_report *report)
{
    text = ql_without_launcher_prefix(text);
    if (begins_report(text, report) || continues_report(text, report))
        return QL_ERROR;
    ql_span prefix = ql_span_first(text, PREFIX_BYTES);
    enum ql_level level = level_by_letter(prefix);
    if (level == NO_LEVEL)
        level = level_by_name(prefix);
    if (level == NO_LEVEL)
        level = contains(prefix, " NCCL WARN ") || is_python_warning(text) ? QL_WARNING : QL_INFO;
    return level;
}
