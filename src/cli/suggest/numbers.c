#include "cli/suggest/numbers.h"

enum { WHOLE = 1, SIGNED = 2, DECIMAL = 4, EXPONENT = 8, HEX = 16, ADDRESS = 32, UUID = 64, NONZERO = 128 };

unsigned ql_number_form(ql_span number)
{
    if ((ql_span_at(number, 1) | 0x20) == 'x')
        return NONZERO | (number.bytes[1] == 'x' ? ADDRESS : ADDRESS | HEX);
    unsigned form = ql_span_is(number, "0") || ql_span_is(number, "0.0") ? WHOLE : WHOLE | NONZERO;
    size_t signs = 0;
    for (size_t i = 0; i < number.length; i++) {
        char c = number.bytes[i];
        signs += c == '-';
        if (c == '.')
            form |= DECIMAL;
        else if (c == '-' || c == '+')
            form |= i ? EXPONENT : SIGNED;
        else if (!ql_is_digit(c))
            form |= HEX;
    }
    if (signs > 2)
        return NONZERO | UUID;
    return form & EXPONENT ? form & ~(unsigned)HEX : form;
}

const char *ql_pattern_of_numbers(unsigned forms)
{
    forms &= ~(unsigned)NONZERO;
    if (forms == ADDRESS)
        return "0x\\w+";
    if (forms == UUID)
        return "[-[:xdigit:]]{36}";
    if (forms & (ADDRESS | HEX | UUID))
        return forms & ~(unsigned)(WHOLE | HEX) ? "[-+.xX[:xdigit:]]+" : "[[:xdigit:]]+";
    if (forms & EXPONENT)
        return "[-+.\\deE]+";
    if (forms & DECIMAL)
        return forms & SIGNED ? "-?[\\d.]+" : "[\\d.]+";
    return forms & SIGNED ? "-?\\d+" : "\\d+";
}

bool ql_number_is_in_name(ql_span text, size_t offset)
{
    /* glog's "W0301" is a date. */
    bool is_glog = offset == 1 + (size_t)(text.bytes[0] == '[') && ql_is_digit(ql_span_at(text, offset + 2));
    return offset && !is_glog && ql_is_letter(text.bytes[offset - 1]) &&
           (offset < 2 || !ql_is_digit(text.bytes[offset - 2]));
}

bool ql_numbers_are_zero(unsigned forms)
{
    return !(forms & NONZERO);
}
