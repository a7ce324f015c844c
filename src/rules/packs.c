#include "rules/packs.h"

const struct ql_pack *ql_find_pack(const struct ql_pack *packs, ql_span name)
{
    for (; packs->name; packs++)
        if (ql_span_is_nocase(name, packs->name))
            return packs;
    return NULL;
}

ql_span ql_auto_rule_description(ql_span rule_name)
{
    ql_span above = QL_SPAN("");
    for (ql_span rest = ql_span_of(ql_find_pack(ql_lean_packs, QL_SPAN("auto"))->text); rest.length;) {
        ql_span line = ql_span_split(&rest, '\n');
        size_t option = ql_span_find(line, QL_SPAN(" name="));
        if (option != QL_NOT_FOUND && ql_span_equal(ql_span_from(line, option + strlen(" name=")), rule_name))
            return ql_span_from(above, strlen("# "));
        above = line;
    }
    return QL_SPAN("");
}
