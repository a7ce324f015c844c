#include "shm/answers.h"

#include "line/line.h"
#include "shm/file.h"

/* Processes that answer one wait at the same moment take a slot each. */
enum { SLOTS = 2 * QL_MAX_WAITS };

struct ring {
    _Atomic uint64_t next;
    struct slot {
        _Atomic uint64_t wait_id; /* 0 while the slot is being written */
        size_t length;
        char line[QL_MATCHED_BYTES];
    } slots[SLOTS];
};

_Static_assert(sizeof(struct ring) <= QL_ANSWER_TABLE_BYTES, "the ring fits its table");

bool ql_answers_are_possible(void)
{
    return ql_shared_has_room_for(QL_ANSWER_TABLE);
}

bool ql_answer_get(uint64_t wait_id, ql_span *line)
{
    const struct ring *ring = ql_shared_table(QL_ANSWER_TABLE);
    for (size_t i = 0; ring && i < SLOTS; i++) {
        const struct slot *slot = &ring->slots[i];
        if (slot->wait_id == wait_id) {
            *line = (ql_span){slot->line, ql_min(slot->length, sizeof slot->line)};
            return true;
        }
    }
    return false;
}

void ql_answer_put(uint64_t wait_id, ql_span line)
{
    struct ring *ring = ql_shared_table(QL_ANSWER_TABLE);
    if (!ring || ql_answer_get(wait_id, &(ql_span){0}))
        return;
    struct slot *slot = &ring->slots[ring->next++ % SLOTS];
    slot->wait_id = 0;
    slot->length = ql_min(line.length, sizeof slot->line);
    memcpy(slot->line, line.bytes, slot->length);
    slot->wait_id = wait_id;
}
