/* Any bytes from two ranks and a saved log, through the pack auto. A NUL starts a write, and says whose it is. */
#include "fuzz/fuzz.h"
#include "unit/support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rig *rigs[3];
    rig_forget_ranks();
    for (uint32_t i = 0; i < QL_COUNT(rigs); i++) {
        rigs[i] = rig_open("use auto");
        rig_join_ranks(rigs[i], (struct ql_merging){.authors = i ? QL_THIS_RANK : QL_LIKELY_LABELS, .rank = i});
        rigs[i]->context.is_saved_log = !i;
        rigs[i]->context.writes_whole_messages = i;
    }
    for (ql_span rest = {(const char *)data, size}; rest.length;) {
        unsigned choice = (unsigned char)rest.bytes[0];
        rest = ql_span_from(rest, 1);
        struct rig *rig = rigs[choice % QL_COUNT(rigs)];
        ql_span write = ql_span_split(&rest, '\0');
        for (unsigned times = choice & 0x80 ? 40 : 1; times; times--)
            rig_feed(rig, write, choice & 0x40);
        rig_release(rig, (enum ql_urgency)((choice >> 2 & 7) % (QL_FLUSH_UNJUDGED + 1)));
    }
    for (size_t i = 0; i < QL_COUNT(rigs); i++) {
        rig_release(rigs[i], QL_FLUSH_AT_END);
        REQUIRE(!ql_filter_has_text(rigs[i]->filter, &rigs[i]->context, QL_FLUSH_NOW));
        rig_close(rigs[i]);
    }
    return 0;
}
