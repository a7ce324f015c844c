#include "match/scan.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#define AVX2 __attribute__((target("avx2")))
#define LOOK_UP_TARGET AVX2
#elif defined(__aarch64__)
#include <arm_neon.h>
#define LOOK_UP_TARGET
#else
#error "quietlog supports x86-64 and aarch64"
#endif

enum { LAST_CONTROL = 0x1b };

static size_t find_control_scalar(ql_span text)
{
    size_t offset = 0;
    while (offset < text.length && (unsigned char)text.bytes[offset] > LAST_CONTROL)
        offset++;
    return offset;
}

static unsigned look_up_grams_scalar(const struct ql_gram_set *set, ql_span text, size_t start, uint32_t *hits)
{
    unsigned hit_words = 0;
    text = ql_span_first(ql_span_from(text, start), QL_LOOK_UP_BYTES + QL_GRAM_BYTES - 1);
    for (size_t offset = 0; offset + QL_GRAM_BYTES <= text.length; offset += set->stride) {
        if (!ql_gram_set_has(set, ql_gram_at(text.bytes + offset)))
            continue;
        size_t word = offset / QL_HIT_BITS;
        hits[word] = (hit_words >> word & 1 ? hits[word] : 0) | 1U << offset % QL_HIT_BITS;
        hit_words |= 1U << word;
    }
    return hit_words;
}

static bool has_gram_scalar(ql_span text, uint32_t gram)
{
    for (size_t offset = 0; offset + QL_GRAM_BYTES <= text.length; offset++)
        if (ql_gram_at(text.bytes + offset) == gram)
            return true;
    return false;
}

static size_t find_pair_scalar(ql_span text, size_t start, struct ql_byte_pair pair)
{
    for (; start + pair.second_offset < text.length; start++)
        if (text.bytes[start + pair.first_offset] == pair.first &&
            text.bytes[start + pair.second_offset] == pair.second)
            return start;
    return QL_NOT_FOUND;
}

static const struct ql_scanner scalar = {"scalar", find_control_scalar, look_up_grams_scalar, has_gram_scalar,
                                         find_pair_scalar};

/* Four loads, one byte apart, cover every gram that starts within a vector. The compiler picks the instructions. */
#define DEFINE_HAS_GRAM(name, target, width, bits_of, for_short_text)                      \
    target static bool name(ql_span text, uint32_t gram)                                   \
    {                                                                                      \
        typedef uint32_t grams __attribute__((vector_size(width), aligned(1), may_alias)); \
        if (text.length < (width) + QL_GRAM_BYTES - 1)                                     \
            return for_short_text(text, gram);                                             \
        const char *last = text.bytes + text.length - ((width) + QL_GRAM_BYTES - 1);       \
        grams found = {0};                                                                 \
        for (const char *next = text.bytes; next < last + (width); next += (width)) {      \
            const char *block = next < last ? next : last;                                 \
            found |= (grams)(((*(const grams *)block | QL_GRAM_FOLD) == gram) |            \
                             ((*(const grams *)(block + 1) | QL_GRAM_FOLD) == gram) |      \
                             ((*(const grams *)(block + 2) | QL_GRAM_FOLD) == gram) |      \
                             ((*(const grams *)(block + 3) | QL_GRAM_FOLD) == gram));      \
        }                                                                                  \
        return bits_of(found);                                                             \
    }

/* `bits_of` turns a vector of comparisons into an integer with `bits_each` bits for each byte. */
#define DEFINE_FIND_PAIR(name, target, width, bits_of, bits_each, for_short_text)                    \
    target static size_t name(ql_span text, size_t start, struct ql_byte_pair pair)                  \
    {                                                                                                \
        typedef char bytes __attribute__((vector_size(width), aligned(1), may_alias));               \
        if (text.length < (size_t)(width) + pair.second_offset)                                      \
            return for_short_text(text, start, pair);                                                \
        size_t last = text.length - (width)-pair.second_offset;                                      \
        for (; start < last + (width); start += (width)) {                                           \
            const char *block = text.bytes + ql_min(start, last);                                    \
            uint64_t found = bits_of((*(const bytes *)(block + pair.first_offset) == pair.first) &   \
                                     (*(const bytes *)(block + pair.second_offset) == pair.second)); \
            found >>= (start - ql_min(start, last)) * (bits_each);                                   \
            if (found)                                                                               \
                return start + (size_t)__builtin_ctzl(found) / (bits_each);                          \
        }                                                                                            \
        return QL_NOT_FOUND;                                                                         \
    }

/* The vector loops never read past the text's end: their last block overlaps the block before. */

/* Looks up the eight grams at bytes 0, 4 .. 28. Sets bit 4n of the result if the nth gram is in the set. */
LOOK_UP_TARGET static inline uint32_t look_up_eight(const struct ql_gram_set *set, const char *bytes);

LOOK_UP_TARGET __attribute__((always_inline)) static inline uint32_t
look_up_block(const struct ql_gram_set *set, const char *bytes, const unsigned stride)
{
    uint32_t found = look_up_eight(set, bytes);
    if (stride <= 2)
        found |= look_up_eight(set, bytes + 2) << 2;
    if (stride == 1)
        found |= look_up_eight(set, bytes + 1) << 1 | look_up_eight(set, bytes + 3) << 3;
    return found;
}

LOOK_UP_TARGET __attribute__((always_inline)) static inline unsigned
look_up_with_stride(const struct ql_gram_set *shared_set, ql_span text, size_t start, uint32_t *hits,
                    const unsigned stride)
{
    const size_t block_reach = QL_HIT_BITS + QL_GRAM_BYTES - stride;
    if (text.length < block_reach)
        return look_up_grams_scalar(shared_set, text, start, hits);
    const struct ql_gram_set set = *shared_set; /* a copy, or each store to `hits` would force a reload */
    size_t last = (text.length - block_reach) & ~(size_t)(stride - 1);
    size_t end = ql_min(start + QL_LOOK_UP_BYTES, text.length - (QL_GRAM_BYTES - 1));
    unsigned hit_words = 0;
    for (unsigned word_bit = 1; start < end; start += QL_HIT_BITS, word_bit *= 2) {
        size_t offset = ql_min(start, last);
        uint32_t found = *hits++ = look_up_block(&set, text.bytes + offset, stride) >> (start - offset);
        hit_words |= word_bit & -(unsigned)(found != 0);
    }
    return hit_words;
}

/* A constant stride lets the compiler specialize the loop. */
LOOK_UP_TARGET static unsigned look_up_grams_vector(const struct ql_gram_set *set, ql_span text, size_t start,
                                                    uint32_t *hits)
{
    if (set->stride == 4)
        return look_up_with_stride(set, text, start, hits, 4);
    return set->stride == 2 ? look_up_with_stride(set, text, start, hits, 2)
                            : look_up_with_stride(set, text, start, hits, 1);
}

#if defined(__x86_64__)

static unsigned controls_in(__m128i block)
{
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(LAST_CONTROL)), block));
}

static size_t find_control_sse2(ql_span text)
{
    enum { HALF = sizeof(__m128i) / 2 };
    if (text.length < HALF)
        return find_control_scalar(text);
    if (text.length < sizeof(__m128i)) {
        unsigned found =
            controls_in(_mm_unpacklo_epi64(_mm_loadl_epi64((const void *)text.bytes),
                                           _mm_loadl_epi64((const void *)(text.bytes + text.length - HALF))));
        return found ? find_control_scalar(text) : text.length;
    }
    size_t last = text.length - sizeof(__m128i);
    for (size_t offset = 0;; offset = ql_min(offset + sizeof(__m128i), last)) {
        unsigned found = controls_in(_mm_loadu_si128((const void *)(text.bytes + offset)));
        if (found)
            return offset + (size_t)__builtin_ctz(found);
        if (offset == last)
            return text.length;
    }
}

AVX2 static unsigned controls_at(const char *bytes)
{
    __m256i block = _mm256_loadu_si256((const void *)bytes);
    return (unsigned)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_min_epu8(block, _mm256_set1_epi8(LAST_CONTROL)), block));
}

AVX2 static size_t find_control_avx2(ql_span text)
{
    if (text.length < sizeof(__m256i))
        return find_control_sse2(text);
    size_t last = text.length - sizeof(__m256i);
    unsigned found;
    for (size_t offset = 0; offset < last; offset += sizeof(__m256i))
        if ((found = controls_at(text.bytes + offset)))
            return offset + (size_t)__builtin_ctz(found);
    found = controls_at(text.bytes + last);
    return found ? last + (size_t)__builtin_ctz(found) : text.length;
}

AVX2 static inline uint32_t look_up_eight(const struct ql_gram_set *set, const char *bytes)
{
    __m256i grams = _mm256_or_si256(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi32((int)QL_GRAM_FOLD));
    __m256i hashes = _mm256_mullo_epi32(grams, _mm256_set1_epi32((int)QL_GRAM_MULTIPLIER));
    __m256i places = _mm256_srlv_epi32(hashes, _mm256_set1_epi32((int)set->shift));
    __m256i words = _mm256_i32gather_epi32((const int *)set->words, places, 4);
    __m256i first = _mm256_and_si256(_mm256_srli_epi32(hashes, QL_FIRST_BIT_AT), _mm256_set1_epi32(31));
    __m256i second = _mm256_and_si256(_mm256_srli_epi32(hashes, QL_SECOND_BIT_AT), _mm256_set1_epi32(31));
    __m256i in_sign_bit = _mm256_and_si256(_mm256_sllv_epi32(words, first), _mm256_sllv_epi32(words, second));
    return (uint32_t)_mm256_movemask_epi8(in_sign_bit) >> 3 & 0x11111111U;
}

#define BITS_SSE2(vector) (uint32_t) _mm_movemask_epi8((__m128i)(vector))
#define BITS_AVX2(vector) (uint32_t) _mm256_movemask_epi8((__m256i)(vector))
DEFINE_HAS_GRAM(has_gram_sse2, , 16, BITS_SSE2, has_gram_scalar)
DEFINE_FIND_PAIR(find_pair_sse2, , 16, BITS_SSE2, 1, find_pair_scalar)
DEFINE_HAS_GRAM(has_gram_avx2, AVX2, 32, BITS_AVX2, has_gram_sse2)
DEFINE_FIND_PAIR(find_pair_avx2, AVX2, 32, BITS_AVX2, 1, find_pair_sse2)

/* Avoids __builtin_cpu_supports, whose constructor runs CPUID in every process: microseconds in a virtual machine. */
static bool has_avx2(void)
{
    enum { SSE_AND_AVX_STATE = 6 };
    unsigned eax;
    unsigned ebx;
    unsigned ecx;
    unsigned edx;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE) || !(ecx & bit_AVX))
        return false;
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    if ((eax & SSE_AND_AVX_STATE) != SSE_AND_AVX_STATE)
        return false;
    __cpuid_count(7, 0, eax, ebx, ecx, edx);
    return ebx & bit_AVX2;
}

const struct ql_scanner *const *ql_scanners(void)
{
    static const struct ql_scanner avx2 = {"avx2", find_control_avx2, look_up_grams_vector, has_gram_avx2,
                                           find_pair_avx2};
    static const struct ql_scanner sse2 = {"sse2", find_control_sse2, look_up_grams_scalar, has_gram_sse2,
                                           find_pair_sse2};
    static const struct ql_scanner *const all[] = {&avx2, &sse2, &scalar, NULL};
    return has_avx2() ? all : all + 1;
}

#elif defined(__aarch64__)

/* NEON has no movemask. This gives four bits for each byte. */
#define BITS_NEON(vector) vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16((uint16x8_t)(vector), 4)), 0)

static size_t find_control_neon(ql_span text)
{
    if (text.length < sizeof(uint8x16_t))
        return find_control_scalar(text);
    size_t last = text.length - sizeof(uint8x16_t);
    for (size_t offset = 0;; offset = ql_min(offset + sizeof(uint8x16_t), last)) {
        uint8x16_t is_control = vcleq_u8(vld1q_u8((const uint8_t *)text.bytes + offset), vdupq_n_u8(LAST_CONTROL));
        uint64_t four_bits_each = BITS_NEON(is_control);
        if (four_bits_each)
            return offset + (size_t)__builtin_ctzl(four_bits_each) / 4;
        if (offset == last)
            return text.length;
    }
}

/* NEON cannot gather, so the words are loaded one by one. A lane's sign bit says whether its gram is in the set. */
static inline int32x4_t look_up_four(const struct ql_gram_set *set, const char *bytes)
{
    uint32x4_t hashes = (vreinterpretq_u32_u8(vld1q_u8((const uint8_t *)bytes)) | QL_GRAM_FOLD) * QL_GRAM_MULTIPLIER;
    uint32x4_t places = hashes >> set->shift;
    uint32x4_t words = {set->words[places[0]], set->words[places[1]], set->words[places[2]], set->words[places[3]]};
    return (int32x4_t)(words << (hashes >> QL_FIRST_BIT_AT & 31) & words << (hashes >> QL_SECOND_BIT_AT & 31));
}

static inline uint32_t look_up_eight(const struct ql_gram_set *set, const char *bytes)
{
    const int32x4_t low_bits = {1, 1 << 4, 1 << 8, 1 << 12};
    int32x4_t low = look_up_four(set, bytes) >> 31 & low_bits;
    int32x4_t high = look_up_four(set, bytes + sizeof(int32x4_t)) >> 31 & low_bits << 16;
    return (uint32_t)vaddvq_s32(low | high);
}

DEFINE_HAS_GRAM(has_gram_neon, , 16, BITS_NEON, has_gram_scalar)
DEFINE_FIND_PAIR(find_pair_neon, , 16, BITS_NEON, 4, find_pair_scalar)

const struct ql_scanner *const *ql_scanners(void)
{
    static const struct ql_scanner neon = {"neon", find_control_neon, look_up_grams_vector, has_gram_neon,
                                           find_pair_neon};
    static const struct ql_scanner *const all[] = {&neon, &scalar, NULL};
    return all;
}

#endif
