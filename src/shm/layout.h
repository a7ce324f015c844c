/* The layout of the shared memory's header. Private to this folder. A change must raise QL_SHARED_LAYOUT. */
#ifndef QL_SHM_LAYOUT_H
#define QL_SHM_LAYOUT_H

#include <limits.h>

#include "shm/claim_table.h"

#define QL_SHARED_DIRECTORY "/dev/shm"
#define QL_SHARED_PREFIX "quietlog-" /* then the layout's number, a dash, and the run's id as 16 hex digits */

enum {
    QL_SHARED_PATH_BYTES = 64,
    QL_HOST_BYTES = 65,
    QL_SEAM_RECEIPTS = 512,
    QL_SECTION_ALIGNMENT = 64 * 1024, /* the largest page size */
    QL_COUNTER_BLOCKS = 375,          /* of QL_SECTION_ALIGNMENT bytes */
    QL_MAX_TEE_PIPES = 128,
    QL_MAX_ARRIVALS = 256,
    QL_FACT_WORDS = 512,
    QL_LINE_SHARDS = 8,
    QL_OPEN_LINES = 64,
};

enum ql_folder_state { QL_NO_FOLDER, QL_FOLDER_BEING_SET, QL_OWN_FOLDER, QL_JOINABLE_FOLDER };

/* Always mapped, and allocated when the file is made. */
struct ql_shared_header {
    _Atomic uint64_t started_ns;
    _Atomic uint64_t id;
    _Atomic uint64_t first_pid;
    _Atomic uint64_t arrivals_overflowed_ticks;
    _Atomic uint64_t external_owner; /* a pid and a time, as in `arrivals` */
    _Atomic uint64_t tee_pipes[QL_MAX_TEE_PIPES];
    _Atomic uint64_t arrivals[QL_MAX_ARRIVALS]; /* expected processes that have not joined yet; see members.h */

    _Alignas(QL_CACHE_LINE_BYTES) atomic_uint fact_count; /* grows once a fact is in place */
    atomic_uint next_tee_pipe;
    atomic_uint next_shard;
    atomic_uint counters_backed;
    _Atomic enum ql_folder_state folder_state;
    _Atomic uint64_t words[QL_WORD_COUNT];
    struct {
        _Atomic uint64_t length;
        _Atomic uint64_t hash;
    } texts[QL_TEXT_COUNT];
    struct {
        _Alignas(QL_CACHE_LINE_BYTES) _Atomic uint64_t count;
    } lines_shown[QL_LINE_SHARDS];
    _Atomic uint64_t facts[QL_FACT_WORDS];
    char host[QL_HOST_BYTES];
    char folder[PATH_MAX];
    atomic_uint open_lines[QL_OPEN_LINES]; /* a destination plus 1, or 0 */
    atomic_int doorbells[QL_DOORBELLS];
    struct ql_claim_table claims[QL_SHARED_CLAIM_TABLES];
    _Atomic uint64_t seam_receipt_lengths; /* a bit for each length of line start in `seam_receipts` */
    _Atomic uint64_t seam_receipts[QL_SEAM_RECEIPTS];
};

#endif
