#include "auto/drawing.h"

#include "reading/label.h"
#include "reading/level.h"
#include "reading/shape.h"

enum { SHORTEST_WORD = 3, SHORTEST_MESSAGE = 6 };

static ql_span without_padding(ql_span text)
{
    while (text.length && text.bytes[text.length - 1] == ' ')
        text.length--;
    return text;
}

static bool has_word(ql_span text)
{
    size_t letters = 0;
    for (size_t i = 0; i < text.length && letters < SHORTEST_WORD; i++)
        letters = ql_is_letter(text.bytes[i]) ? letters + 1 : 0;
    return letters == SHORTEST_WORD;
}

static bool starts_like_message(ql_span text)
{
    char first = ql_span_at(text, 0);
    return (ql_is_letter(first) || first == '[' || first == '/' || ql_span_starts(text, "  ")) &&
           ql_span_trim(text).length >= SHORTEST_MESSAGE;
}

struct ql_drawing ql_drawing_of(ql_span visible, ql_span frame_before, bool ends_line)
{
    size_t labels = ql_labels_of(visible).length;
    struct ql_drawing drawing = {.frame = ql_frame_of(ql_span_from(visible, labels))};
    size_t length = labels + drawing.frame.length;
    if (!drawing.frame.kind) {
        length = ql_shape_prefix_length(visible, frame_before);
        ql_span rest = ql_span_from(visible, length ? length : visible.length);
        if (ql_level_by_itself(ql_span_trim(rest)) < QL_WARNING && !(ends_line && starts_like_message(rest))) {
            length = visible.length;
            drawing.must_show = !ends_line && has_word(rest);
        }
        drawing.frame = ql_plain_frame_of(ql_span_from(ql_span_first(visible, length), labels));
    }
    drawing.text = without_padding(ql_span_first(visible, length));
    drawing.must_show |= ql_level_by_itself(drawing.text) >= QL_ERROR;
    return drawing;
}
