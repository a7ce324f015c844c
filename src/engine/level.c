#include "engine/level.h"

#define NO_LEVEL QL_LEVEL_COUNT
enum { PREFIX_BYTES = 160, MAX_PREFIX_WORDS = 6, MAX_LAUNCHER_PREFIX_BYTES = 100, MAX_TASK_DIGITS = 6 };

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

static ql_span without_indentation(ql_span text)
{
    while (ql_span_at(text, 0) == ' ')
        text = ql_span_from(text, 1);
    return text;
}

/* srun pads its labels to one width. */
static size_t task_label_length(ql_span head)
{
    ql_span label = without_indentation(head);
    size_t padding = head.length - label.length;
    size_t digits = count_digits(label);
    bool fits = digits && padding + digits <= MAX_TASK_DIGITS && ql_span_starts(ql_span_from(label, digits), ": ");
    return fits ? padding + digits + 2 : 0;
}

static size_t launcher_prefix_length(ql_span text)
{
    ql_span head = ql_span_first(text, MAX_LAUNCHER_PREFIX_BYTES);
    if (ql_span_at(head, 0) == '(') {
        size_t end = ql_span_find(head, QL_SPAN(") "));
        return end != QL_NOT_FOUND && contains(ql_span_first(head, end), "pid=") ? end + 2 : 0;
    }
    if (ql_span_at(head, 0) != '[')
        return task_label_length(head);
    size_t end = ql_span_find_byte(head, ']');
    if (end == QL_NOT_FOUND || !ql_is_digit(head.bytes[end - 1]) ||
        ql_span_find_byte(ql_span_first(head, end), ' ') != QL_NOT_FOUND)
        return 0;
    ql_span rest = ql_span_from(text, end + 1);
    bool is_tagged = ql_span_starts(rest, "<stdout>") || ql_span_starts(rest, "<stderr>");
    rest = ql_span_from(rest, is_tagged ? strlen("<stdout>") : 0);
    if (ql_span_at(rest, 0) != ':')
        return 0;
    /* PyTorch and Open MPI 5 add a space. Where one is taken wrongly, a traceback's frames are still indented. */
    bool has_space = ql_span_at(rest, 1) == ' ' && (is_tagged || ql_span_starts(head, "[rank"));
    return text.length - rest.length + 1 + has_space;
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

static bool starts_with_time(ql_span text)
{
    return count_digits(text) == 2 && ql_span_at(text, 2) == ':' && ql_is_digit(ql_span_at(text, 3));
}

/* "file.cpp:1]" in c10, or a date or time in Jupyter and Tornado. */
static bool starts_with_place_or_time(ql_span text)
{
    size_t end = ql_span_find_byte(text, ']');
    ql_span inside = ql_span_first(text, end);
    size_t colon = ql_span_find_byte(inside, ':');
    return end != QL_NOT_FOUND && colon != QL_NOT_FOUND && ql_is_digit(ql_span_at(inside, colon + 1));
}

/* The length of a leading date and time with the blanks behind them, or 0. */
static size_t stamp_length(ql_span text)
{
    size_t length = 0;
    for (char c; ql_is_digit(c = ql_span_at(text, length)) || c == '-' || c == ':' || c == '.' || c == ',' || c == ' ';)
        length++;
    return length >= strlen("2026-01-05 10:11:12") && ql_is_digit(text.bytes[0]) ? length : 0;
}

/* glog and absl "W0518 11:58", c10 "[W518 11:58" and "[W file.cpp:1]", TensorFlow ": W path", ONNX "[W:onnxruntime". */
static enum ql_level level_by_letter(ql_span text)
{
    bool bracketed = ql_span_at(text, 0) == '[';
    ql_span after = ql_span_from(text, 1 + (size_t)bracketed);
    size_t digits = count_digits(after);
    if (ql_span_at(after, digits) == ' ' && (digits >= 3 ? starts_with_time(ql_span_from(after, digits + 1))
                                                         : bracketed && !digits && starts_with_place_or_time(after)))
        return level_of_letter(ql_span_at(text, bracketed));

    size_t stamp = stamp_length(text);
    if (stamp && ql_span_at(text, stamp + 1) == ' ' && text.bytes[stamp - 2] == ':')
        return level_of_letter(text.bytes[stamp]);
    size_t bracket = ql_span_find_byte(text, '[');
    if (bracket == stamp && ql_span_starts(ql_span_from(text, bracket + 2), ":onnxruntime"))
        return level_of_letter(text.bytes[bracket + 1]);
    return NO_LEVEL;
}

static bool is_word_character(char c)
{
    return ql_is_letter(c) || ql_is_digit(c) || c == '_' || c == '.' || c == '/';
}

static bool separates_fields(ql_span gap)
{
    for (size_t i = 0; i < gap.length; i++) {
        char c = gap.bytes[i];
        if (c == '[' || c == ']' || c == ':' || c == '|')
            return true;
        if (c == ' ' && (ql_span_at(gap, i + 1) == ' ' || ql_span_starts(ql_span_from(gap, i), " - ")))
            return true;
    }
    return false;
}

/* In capitals, in brackets as spdlog has it, or first and before a colon. */
static enum ql_level level_of_field(ql_span gap, ql_span word, char next, bool is_first)
{
    bool is_capitals = !(word.bytes[word.length - 1] & 0x20);
    bool is_bracketed = next == ']' && ql_span_ends(gap, "[");
    return (is_capitals && next != '=') || is_bracketed || (is_first && next == ':') ? level_of_word(word) : NO_LEVEL;
}

/*
 * A level's name among the first fields: "WARNING:root:", "time - name - ERROR - ", "[time] [warning]".
 * The search ends where prose begins, so that "retrying after ERROR" stays info.
 */
static enum ql_level level_by_name(ql_span text)
{
    size_t stamp = stamp_length(text);
    size_t gap_start = stamp;
    bool after_prose = false;
    bool in_brackets = false;
    for (size_t start = stamp, words = 0; start < text.length && words < MAX_PREFIX_WORDS;) {
        size_t end = start;
        bool is_alphabetic = true;
        for (; is_word_character(ql_span_at(text, end)); end++)
            is_alphabetic &= ql_is_letter(text.bytes[end]);
        if (end == start) {
            in_brackets = text.bytes[start] == '[' || (in_brackets && text.bytes[start] != ']');
            start++;
            continue;
        }
        ql_span word = {text.bytes + start, end - start};
        ql_span gap = {text.bytes + gap_start, start - gap_start};
        after_prose = after_prose && !separates_fields(gap);
        if (after_prose && is_alphabetic && !in_brackets)
            break;
        enum ql_level level = after_prose ? NO_LEVEL : level_of_field(gap, word, ql_span_at(text, end), start == 0);
        /* What a Python warning goes on to say is not its level. */
        if (level != NO_LEVEL || (ql_span_at(text, end) == ':' && ql_span_ends(word, "Warning")))
            return level;
        /* One word behind the time is a logger's name; NCCL and UCX put their own before the level. */
        after_prose |=
            is_alphabetic && !(stamp && start == stamp) && !ql_span_is(word, "NCCL") && !ql_span_is(word, "UCX");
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

/* Python prints no heading before a syntax error in the main file, and no function's name in its one frame. */
static bool begins_syntax_error(ql_span text)
{
    size_t end = text.length;
    while (end && ql_is_digit(text.bytes[end - 1]))
        end--;
    return end < text.length && ql_span_ends(ql_span_first(text, end), "\", line ") &&
           ql_span_starts(without_indentation(text), "File \"");
}

static enum ql_report report_begun_by(ql_span text)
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
        return contains(text, "+ Exception Group ") ? QL_IN_EXCEPTION_GROUP : QL_IN_TRACEBACK;
    if (begins_syntax_error(text))
        return QL_IN_TRACEBACK;
    if (starts_with_any(text, crash_headings))
        return QL_IN_CRASH_REPORT;
    return starts_with_any(text, traceback_headings) ? QL_AFTER_TRACEBACK : QL_NO_REPORT;
}

static bool continues_report(ql_span text, enum ql_report *report)
{
    static const char *const details[] = {"\t", "Exception raised ", "frame #", "<omitting python frames>", NULL};
    static const char *const crash_lines[] = {
        " ",
        "Current thread ",
        "Thread 0x",
        "Stack (most recent",
        "Python runtime state",
        "Extension modules",
        "PC: ",
        "*** ",
        "Stack trace:",
        "@ ",
        NULL,
    };
    if (*report == QL_NO_REPORT)
        return false;
    if (!text.length)
        return true;
    if (*report == QL_IN_TRACEBACK) {
        /* The first line at the margin names the exception. */
        *report = text.bytes[0] == ' ' || text.bytes[0] == '\t' ? QL_IN_TRACEBACK : QL_AFTER_TRACEBACK;
        return true;
    }
    return starts_with_any(text, details) || (*report == QL_IN_CRASH_REPORT && starts_with_any(text, crash_lines));
}

static bool belongs_to_report(ql_span text, enum ql_report *report)
{
    /* A group draws a frame around all of it, the headings of its members included. */
    if (*report == QL_IN_EXCEPTION_GROUP &&
        starts_with_any(without_indentation(text), (const char *[]){"|", "+", NULL}))
        return true;
    enum ql_report begun = report_begun_by(text);
    if (begun == QL_NO_REPORT && continues_report(text, report))
        return true;
    *report = begun;
    return begun != QL_NO_REPORT;
}

enum ql_level ql_level_of(ql_span text, enum ql_report *report)
{
    text = ql_without_launcher_prefix(text);
    if (belongs_to_report(text, report))
        return QL_ERROR;
    ql_span prefix = ql_span_first(text, PREFIX_BYTES);
    enum ql_level level = level_by_letter(prefix);
    if (level == NO_LEVEL)
        level = level_by_name(prefix);
    /* NCCL starts with a host's name, which may be any word. */
    if ((level < QL_WARNING || level == NO_LEVEL) && contains(prefix, " NCCL WARN "))
        return QL_WARNING;
    if (level == NO_LEVEL)
        level = is_python_warning(text) ? QL_WARNING : QL_INFO;
    return level;
}
