#include "match/scan.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { LAST_CONTROL = 0x1b };

static size_t find_control_scalar(ql_span text)
{
    size_t offset = 0;
    while (offset < text.length && (unsigned char)text.bytes[offset] > LAST_CONTROL)
        offset++;
    return offset;
}

static size_t find_gram_scalar(const struct ql_gram_set *set, ql_span text, size_t start)
{
    for (size_t offset = start; offset + QL_GRAM_BYTES <= text.length; offset += set->stride)
        if (ql_gram_set_has(set, ql_gram_at(text.bytes + offset)))
            return offset;
    return QL_NOT_FOUND;
}

static const struct ql_scanner scalar = {"scalar", find_control_scalar, find_gram_scalar};

/* The vector forms never read past the end: their last block overlaps the one before it. */

#if defined(__x86_64__)

static size_t find_control_sse2(ql_span text)
{
    if (text.length < sizeof(__m128i))
        return find_control_scalar(text);
    size_t last = text.length - sizeof(__m128i);
    for (size_t offset = 0;; offset = ql_min(offset + sizeof(__m128i), last)) {
        __m128i block = _mm_loadu_si128((const void *)(text.bytes + offset));
        __m128i is_control = _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(LAST_CONTROL)), block);
        unsigned found = (unsigned)_mm_movemask_epi8(is_control);
        if (found)
            return offset + (size_t)__builtin_ctz(found);
        if (offset == last)
            return text.length;
    }
}

__attribute__((target("avx2"))) static size_t find_control_avx2(ql_span text)
{
    if (text.length < sizeof(__m256i))
        return find_control_sse2(text);
    size_t last = text.length - sizeof(__m256i);
    for (size_t offset = 0;; offset = ql_min(offset + sizeof(__m256i), last)) {
        __m256i block = _mm256_loadu_si256((const void *)(text.bytes + offset));
        __m256i is_control = _mm256_cmpeq_epi8(_mm256_min_epu8(block, _mm256_set1_epi8(LAST_CONTROL)), block);
        unsigned found = (unsigned)_mm256_movemask_epi8(is_control);
        if (found)
            return offset + (size_t)__builtin_ctz(found);
        if (offset == last)
            return text.length;
    }
}

/* Looks up the eight grams at bytes 0, 4 .. 28. Bit 4n of the result is set where the nth is in the set. */
__attribute__((target("avx2"))) static inline uint32_t look_up_eight(const struct ql_gram_set *set, const char *bytes)
{
    __m256i grams = _mm256_or_si256(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi32((int)QL_GRAM_FOLD));
    __m256i hashes = _mm256_mullo_epi32(grams, _mm256_set1_epi32((int)QL_GRAM_MULTIPLIER));
    __m256i bits = _mm256_srlv_epi32(hashes, _mm256_set1_epi32((int)set->shift));
    __m256i words = _mm256_i32gather_epi32((const int *)set->words, _mm256_srli_epi32(bits, 5), 4);
    __m256i in_sign_bit = _mm256_sllv_epi32(words, _mm256_andnot_si256(bits, _mm256_set1_epi32(31)));
    return (uint32_t)_mm256_movemask_epi8(in_sign_bit) >> 3 & 0x11111111U;
}

__attribute__((target("avx2"))) static size_t find_gram_avx2(const struct ql_gram_set *set, ql_span text, size_t start)
{
    size_t block_reach = sizeof(__m256i) + QL_GRAM_BYTES - set->stride;
    if (text.length < block_reach)
        return find_gram_scalar(set, text, start);
    size_t last = (text.length - block_reach) & ~(size_t)(set->stride - 1);
    for (; start + QL_GRAM_BYTES <= text.length; start += sizeof(__m256i)) {
        size_t offset = ql_min(start, last);
        uint32_t found = look_up_eight(set, text.bytes + offset);
        for (unsigned skew = set->stride; skew < QL_GRAM_BYTES; skew += set->stride)
            found |= look_up_eight(set, text.bytes + offset + skew) << skew;
        found >>= start - offset;
        if (found)
            return start + (size_t)__builtin_ctz(found);
    }
    return QL_NOT_FOUND;
}

/* Not __builtin_cpu_supports: it brings a constructor, and CPUID costs every process microseconds in a virtual machine.
 */
static bool has_avx2(void)
{
    enum { SSE_AND_AVX_STATE = 6 };
    unsigned eax, ebx, ecx, edx;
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
    static const struct ql_scanner avx2 = {"avx2", find_control_avx2, find_gram_avx2};
    static const struct ql_scanner sse2 = {"sse2", find_control_sse2, find_gram_scalar};
    static const struct ql_scanner *const all[] = {&avx2, &sse2, &scalar, NULL};
    return has_avx2() ? all : all + 1;
}

#elif defined(__aarch64__)

static size_t find_control_neon(ql_span text)
{
    if (text.length < sizeof(uint8x16_t))
        return find_control_scalar(text);
    size_t last = text.length - sizeof(uint8x16_t);
    for (size_t offset = 0;; offset = ql_min(offset + sizeof(uint8x16_t), last)) {
        uint8x16_t is_control = vcleq_u8(vld1q_u8((const uint8_t *)text.bytes + offset), vdupq_n_u8(LAST_CONTROL));
        uint64_t four_bits_each =
            vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(is_control), 4)), 0);
        if (four_bits_each)
            return offset + (size_t)__builtin_ctzl(four_bits_each) / 4;
        if (offset == last)
            return text.length;
    }
}

const struct ql_scanner *const *ql_scanners(void)
{
    static const struct ql_scanner neon = {"neon", find_control_neon, find_gram_scalar};
    static const struct ql_scanner *const all[] = {&neon, &scalar, NULL};
    return all;
}

#else
#error "quietlog supports x86-64 and aarch64"
#endif
