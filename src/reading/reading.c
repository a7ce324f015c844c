#include "reading/reading.h"

#include "reading/level_table.h"

enum { PREFIX = 1, FRAME = 2, KINDS = 4, TEXT_HASH = 8, TEMPLATE_HASH = 16, LEVEL = 32 };

void ql_read(struct ql_reading *reading, ql_span line)
{
    reading->line = line;
    ql_read_labels(&reading->labels, line);
    reading->text = ql_span_from(line, reading->labels.length);
    reading->severity = (struct ql_severity){.level = QL_INFO};
    reading->known = 0;
    reading->cache_entry = NULL;
    reading->last_prefix = NULL;
}

static bool is_first_use(struct ql_reading *reading, unsigned step)
{
    bool is_new = !(reading->known & step);
    reading->known |= step;
    return is_new;
}

const struct ql_prefix *ql_prefix(struct ql_reading *reading)
{
    if (is_first_use(reading, PREFIX))
        reading->prefix = ql_prefix_cached(reading->last_prefix, reading->text);
    return &reading->prefix;
}

const struct ql_frame *ql_frame(struct ql_reading *reading)
{
    if (is_first_use(reading, FRAME))
        ql_read_frame(&reading->frame, reading->text);
    return &reading->frame;
}

unsigned ql_kinds(struct ql_reading *reading)
{
    if (is_first_use(reading, KINDS))
        reading->kinds =
            ql_kinds_in(reading->text, ql_prefix(reading)) | (ql_frame(reading)->kind ? 1U << QL_KIND_BAR : 0);
    bool is_trouble = reading->severity.level >= QL_ERROR || reading->severity.is_in_test_report;
    return reading->kinds | (is_trouble ? 1U << QL_KIND_TROUBLE : 0);
}

struct ql_shape ql_shape(struct ql_reading *reading)
{
    struct ql_cached_reading *entry = reading->cache_entry;
    bool is_cached = entry && entry->key == reading->cache_key;
    if (is_cached && entry->shape.hash)
        return entry->shape;
    struct ql_shape shape = ql_shape_of(reading->text, ql_prefix(reading));
    if (is_cached && !shape.depends_on_digits)
        entry->shape = shape;
    return shape;
}

uint64_t ql_unlabelled_hash(struct ql_reading *reading)
{
    if (is_first_use(reading, TEXT_HASH))
        reading->text_hash = ql_hash_without_timestamps(reading->text, ql_prefix(reading));
    return reading->text_hash;
}

uint64_t ql_template_hash(struct ql_reading *reading)
{
    if (is_first_use(reading, TEMPLATE_HASH))
        reading->template_hash = ql_hash_template(ql_message_text(reading));
    return reading->template_hash;
}

void ql_reading_from_cache(struct ql_reading *reading, const struct ql_level_state *state,
                           struct ql_reading_cache *cache)
{
    reading->last_prefix = &cache->last_prefix;
    if (!ql_is_outside_reports(state, &reading->labels))
        return;
    reading->cache_key = ql_digitless_hash(reading->text);
    const struct ql_cached_reading *entry = reading->cache_entry =
        &cache->entries[reading->cache_key / 2 % QL_CACHED_READINGS];
    if (entry->key != reading->cache_key)
        return;
    reading->severity = (struct ql_severity){entry->level, .may_end_report = true};
    reading->prefix = entry->prefix;
    reading->kinds = entry->kinds;
    reading->template_hash = entry->template_hash;
    reading->frame = (struct ql_frame){0};
    reading->known |= PREFIX | FRAME | KINDS | TEMPLATE_HASH | LEVEL;
}

/* A first sighting only stores key - 1, which is even. So a line that never repeats is never parsed in full. */
static void offer_to_cache(struct ql_reading *reading)
{
    struct ql_cached_reading *entry = reading->cache_entry;
    bool has_come_before = entry->key == reading->cache_key - 1;
    entry->key = reading->cache_key - 1;
    /* JSON lines are not cached, because their level may be a number. */
    if (has_come_before && ql_span_at(reading->text, 0) != '{' && !ql_frame(reading)->kind)
        *entry = (struct ql_cached_reading){reading->cache_key, ql_template_hash(reading), *ql_prefix(reading),
                                            (uint16_t)ql_kinds(reading), .level = reading->severity.level};
}

enum ql_level ql_read_level(struct ql_reading *reading, struct ql_level_state *state)
{
    if (!is_first_use(reading, LEVEL))
        return reading->severity.level;
    reading->severity = ql_severity_of(reading->line, &reading->labels, ql_prefix(reading)->level,
                                       state ? state : &(struct ql_level_state){0});
    if (reading->cache_entry && state && ql_is_outside_reports(state, &reading->labels) && !reading->severity.place)
        offer_to_cache(reading);
    return reading->severity.level;
}

/* If inlined, the reading would occupy a signal handler's stack for as long as the caller runs. */
__attribute__((noinline)) enum ql_level ql_level_by_itself(ql_span line)
{
    struct ql_reading reading;
    ql_read(&reading, line);
    return ql_read_level(&reading, NULL);
}

ql_span ql_message_in(ql_span line)
{
    struct ql_reading reading;
    ql_read(&reading, line);
    ql_span message = ql_span_trim(ql_message_text(&reading));
    ql_span place = ql_span_from(message, ql_span_find_byte(message, '['));
    if (ql_format_matches("[%w.%n:%d] %w", place))
        message = ql_span_from(place, ql_span_find_byte(place, ' ') + 1);
    return message.length ? message : reading.text;
}
