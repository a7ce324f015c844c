/* The input is a script of 16 bytes, which says where writes end and what happens between them, and then a stream. */
#include "fuzz/fuzz.h"
#include "unit/support/rig.h"

enum { SCRIPT_BYTES = 16, FILLER = 0xfe, FILLER_BYTES = 4090, MOST_FILLERS = 6 };

/* The stream never holds the byte that these look for. */
#define RULES_THAT_NEVER_MATCH "drop \"never\xfe\"\ncut \"\xfe\" level>=warning\nonce \"\xfe\" lines=1\n"
#define RULES_THAT_MATCH                                                                        \
    "keep Error\ndrop noise\ncut STAGE\nonce once\nevery 2 tick\nredirect moved\ncopy copied\n" \
    "drop \"block\" lines=2\ndrop \"end$\"\nlimit 2 \"^step\" key=shape to=rest.log\n"          \
    "keep \"^Traceback\" until=\"^\\S\"\ncopy * level>=warning\n"

struct plan {
    const uint8_t *script;
    bool releases;
    bool blocks;
};

/* One byte stands for a long run, so that short inputs reach the 8 KiB cut. */
static void expand(ql_span input, struct buffer *stream)
{
    static char run[FILLER_BYTES];
    memset(run, 'x', sizeof run);
    for (size_t i = 0, fillers = 0; i < input.length; i++) {
        if ((unsigned char)input.bytes[i] != FILLER)
            buffer_add(stream, (ql_span){input.bytes + i, 1});
        else if (fillers++ < MOST_FILLERS)
            buffer_add(stream, (ql_span){run, sizeof run});
    }
}

static void write_in_fragments(struct rig *rig, ql_span stream, struct plan plan)
{
    for (size_t step = 0; stream.length; step++) {
        uint8_t order = plan.script[step % SCRIPT_BYTES];
        size_t length = (order & 0x0fU) + 1;
        if (order & 0x10 || step > 300)
            length *= 1023;
        rig->is_blocked = false;
        rig->room = plan.blocks && step % 3 == 0 ? order : SIZE_MAX;
        size_t taken = rig_feed(rig, ql_span_first(stream, length), order & 0x20);
        REQUIRE(taken == ql_min(length, stream.length) || rig->is_blocked);
        stream = ql_span_from(stream, taken);
        if (plan.releases && order >> 6)
            rig_release(rig, order >> 6 == 3 && step % 2 ? QL_FLUSH_UNJUDGED : (enum ql_urgency)(order >> 6));
    }
    rig_release(rig, QL_FLUSH_NOW);
}

static void unmatched_bytes_come_out_as_they_went_in(ql_span stream, const uint8_t *script)
{
    struct rig *rig = rig_open(RULES_THAT_NEVER_MATCH);
    write_in_fragments(rig, stream, (struct plan){script, .releases = true, .blocks = true});
    REQUIRE(ql_span_equal(buffer_span(&rig->shown), stream));
    rig_close(rig);
}

static void any_stream_is_survived(ql_span stream, const uint8_t *script)
{
    const char *rules = script[0] & 1 ? RULES_THAT_MATCH : RULES_THAT_MATCH "limit 3 *\n";
    struct rig *rig = rig_on(parse_string(rules), (struct ql_process_facts){.split = script[1] & 1});
    rig->files_fail = script[2] & 1;
    write_in_fragments(rig, stream, (struct plan){script, .releases = true, .blocks = true});
    rig_close(rig);
}

static void cutting_does_not_change_plain_lines(struct buffer *stream, const uint8_t *script)
{
    /* A redraw is judged at once, so with one the place of a cut does matter. */
    for (size_t i = 0; i < stream->length; i++)
        if (stream->bytes[i] == '\r' || stream->bytes[i] == '\b' || stream->bytes[i] == '\x1b')
            stream->bytes[i] = ' ';
    struct rig *whole = rig_open(RULES_THAT_MATCH);
    struct rig *cut = rig_open(RULES_THAT_MATCH);
    whole->avoids_fast_path = script[0] & 1;
    rig_feed(whole, buffer_span(stream), false);
    rig_release(whole, QL_FLUSH_NOW);
    write_in_fragments(cut, buffer_span(stream), (struct plan){script, .blocks = true});
    REQUIRE(ql_span_equal(buffer_span(&whole->judged), buffer_span(&cut->judged)));
    REQUIRE(ql_span_equal(buffer_span(&whole->shown), buffer_span(&cut->shown)));
    REQUIRE(whole->filed.length == cut->filed.length && whole->hidden == cut->hidden);
    rig_close(whole);
    rig_close(cut);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= SCRIPT_BYTES)
        return 0;
    struct buffer stream = {0};
    expand((ql_span){(const char *)data + SCRIPT_BYTES, size - SCRIPT_BYTES}, &stream);
    unmatched_bytes_come_out_as_they_went_in(buffer_span(&stream), data);
    any_stream_is_survived(buffer_span(&stream), data);
    cutting_does_not_change_plain_lines(&stream, data);
    buffer_release(&stream);
    return 0;
}
