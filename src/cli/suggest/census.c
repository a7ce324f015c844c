#include "cli/suggest/census.h"

enum { WAYS = 32 };
#define ERROR_WEIGHT (UINT64_C(1) << 40)

/* The key's own slot, or else the lightest in its bucket. */
static struct ql_census_slot *slot_for(struct ql_census *census, uint64_t key)
{
    struct ql_census_slot *bucket = &census->slots[key % (QL_MAX_GROUPS / WAYS) * WAYS];
    struct ql_census_slot *lightest = bucket;
    for (struct ql_census_slot *slot = bucket; slot < bucket + WAYS; slot++) {
        if (slot->group && slot->key == key)
            return slot;
        lightest = slot->weight < lightest->weight ? slot : lightest;
    }
    return lightest;
}

struct ql_group *ql_census_find(struct ql_census *census, uint64_t key)
{
    struct ql_census_slot *slot = slot_for(census, key);
    return slot->key == key ? slot->group : NULL;
}

/* A newcomer inherits the weight of the group that it evicts, so a frequent one cannot be kept out. */
struct ql_group *ql_census_count(struct ql_census *census, uint64_t key, const struct ql_sighting *sighting)
{
    struct ql_census_slot *slot = slot_for(census, key);
    struct ql_group *group = slot->group;
    if (group && slot->key != key) {
        census->has_evicted = true;
        ql_group_free(group);
        group = NULL;
    }
    if (!group)
        group = ql_group_new(sighting);
    ql_group_add(group, sighting);
    slot->key = key;
    slot->group = group;
    slot->weight++;
    /* Rules are tried on the errors, so those go last, however rare. */
    if (sighting->kind.level >= QL_ERROR || ql_group_has_sign(group, QL_SOUNDS_GRAVE))
        slot->weight |= ERROR_WEIGHT;
    return group;
}

size_t ql_census_take_groups(struct ql_census *census, struct ql_group *groups[QL_MAX_GROUPS])
{
    size_t count = 0;
    for (size_t i = 0; i < QL_MAX_GROUPS; i++) {
        if (census->slots[i].group)
            groups[count++] = census->slots[i].group;
        census->slots[i].group = NULL;
    }
    return count;
}
