#include "judge/seen.h"

#include "base/hash.h"

/* The generation tags a key's low bits and a value's high bits, so an old entry is free and its value reads as 0. */
enum { MAX_PROBES = 16, KEY_TAG_MASK = 0xFF, VALUE_BITS = 40, ONCE = 1 << 14 };
#define VALUE_MASK ((1UL << VALUE_BITS) - 1)

struct cell {
    _Atomic uint64_t *word; /* NULL if no entry was found */
    uint64_t tag;
};

static inline struct cell find(struct ql_seen *seen, uint64_t generation, uint64_t key, bool may_add)
{
    key = ql_hash_number(key, generation);
    size_t home = key >> 40;
    key = (key & ~(uint64_t)KEY_TAG_MASK) | ((generation + 1) & KEY_TAG_MASK);
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        struct ql_seen_entry *entry = &seen->entries[(home + probe) % QL_SEEN_ENTRIES];
        uint64_t owner = atomic_load(&entry->key);
        /* Entries of the next generation are not free: this process may not have noticed that generation yet. */
        bool is_free = !owner || ((owner - key) & KEY_TAG_MASK) > 1;
        if (is_free && !may_add)
            return (struct cell){0};
        if ((is_free && atomic_compare_exchange_strong(&entry->key, &owner, key)) || owner == key)
            return (struct cell){&entry->value, generation << VALUE_BITS};
    }
    if (may_add)
        atomic_compare_exchange_strong(&seen->generation, &generation, generation + 1);
    return (struct cell){0};
}

static uint64_t value_in(struct cell cell, uint64_t word)
{
    return (word & ~VALUE_MASK) == cell.tag ? word & VALUE_MASK : 0;
}

static uint64_t load(struct cell cell)
{
    return cell.word ? value_in(cell, atomic_load(cell.word)) : 0;
}

static bool replace(struct cell cell, uint64_t expected, uint64_t value)
{
    uint64_t word = atomic_load(cell.word);
    return value_in(cell, word) == expected &&
           atomic_compare_exchange_strong(cell.word, &word, cell.tag | (value & VALUE_MASK));
}

static uint64_t add(struct cell cell, int amount)
{
    for (;;) {
        uint64_t value = load(cell);
        if (replace(cell, value, value + (uint64_t)amount))
            return value + (uint64_t)amount;
    }
}

/*
 * A text's value holds how often the text was shown, above a short hash of its first author. Most texts come only once,
 * and the hash saves them a second entry. An author whose hash collides shows the text once more.
 */
bool ql_seen_before(struct ql_seen *seen, uint64_t text, uint64_t author, bool will_show)
{
    if (!seen)
        return false;
    uint64_t generation = atomic_load(&seen->generation);
    uint64_t mark = author % ONCE;
    struct cell shown = find(seen, generation, text, will_show);
    if (!shown.word || (will_show ? replace(shown, 0, ONCE | mark) : !load(shown)))
        return false;
    struct cell own = find(seen, generation, ql_hash_number(text, author), true);
    while (own.word && atomic_load(&seen->generation) == generation) {
        /* The author's count is raised first and read last, or one thread of a rank would merge with another. */
        uint64_t value = load(shown);
        uint64_t own_count = load(own);
        bool is_behind = own_count + (value % ONCE == mark) < value / ONCE;
        if (!is_behind && !will_show)
            break;
        if (!replace(own, own_count, own_count + 1))
            continue;
        if (is_behind || replace(shown, value, value + ONCE))
            return is_behind;
        add(own, -1);
    }
    return false;
}

static struct cell find_now(struct ql_seen *seen, uint64_t key, bool may_add)
{
    return seen && key ? find(seen, atomic_load(&seen->generation), key, may_add) : (struct cell){0};
}

uint64_t ql_step_of(struct ql_seen *seen, uint64_t text_so_far, uint64_t author)
{
    struct cell printings = find_now(seen, ql_hash_number(text_so_far, author), true);
    return printings.word ? ql_hash_number(text_so_far ^ printings.tag, ~add(printings, 1)) | 1 : 0;
}

uint64_t ql_step_read(struct ql_seen *seen, uint64_t step)
{
    return load(find_now(seen, step, false));
}

bool ql_step_take(struct ql_seen *seen, uint64_t step, uint32_t owner)
{
    struct cell cell = find_now(seen, step, true);
    return !cell.word || replace(cell, 0, (uint64_t)owner << QL_STEP_OWNER_SHIFT | QL_STEP_IS_TAKEN);
}

void ql_step_mark(struct ql_seen *seen, uint64_t step, unsigned flag)
{
    struct cell cell = find_now(seen, step, false);
    for (uint64_t value; (value = load(cell)) && !replace(cell, value, value | flag);)
        continue;
}
