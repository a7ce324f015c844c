#include "auto/drawing.h"

enum { SHORTEST_MESSAGE = 6 };

static bool starts_like_message(ql_span text)
{
    char first = ql_span_at(text, 0);
    return (ql_is_letter(first) || first == '[' || first == '/' || ql_span_starts(text, "  ")) &&
           ql_span_trim(text).length >= SHORTEST_MESSAGE;
}

void ql_read_drawing(struct ql_drawing *drawing, struct ql_reading *reading, ql_span frame_before, bool ends_line)
{
    ql_span visible = reading->line;
    size_t labels = reading->labels.length;
    drawing->frame = *ql_frame(reading);
    drawing->must_show = false;
    size_t length = labels + drawing->frame.length;
    if (!drawing->frame.kind) {
        length = ql_shape_prefix_length(visible, frame_before);
        ql_span rest = ql_span_from(visible, length ? length : visible.length);
        if (ql_level_by_itself(ql_span_trim(rest)) < QL_WARNING && !(ends_line && starts_like_message(rest))) {
            length = visible.length;
            drawing->must_show = !ends_line && ql_hash_template(rest);
        }
        drawing->frame = ql_plain_frame_of(ql_span_from(ql_span_first(visible, length), labels));
    }
    while (length && visible.bytes[length - 1] == ' ')
        length--;
    ql_read(&drawing->reading, ql_span_first(visible, length));
    drawing->must_show |= ql_read_level(&drawing->reading, NULL) >= QL_ERROR;
    drawing->must_show |= !drawing->frame.kind && ql_is_kind(&drawing->reading, QL_KIND_TROUBLE);
}
