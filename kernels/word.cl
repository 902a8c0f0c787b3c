// A word of the workspace holds one series' value in single precision, or two series' in half. The
// words of one or two series make a plane. docs/developers/precision.md says why half precision is
// enough.
//
// Set by the host:
//   HALF      1 for half precision
//   HALF_PTX  1 to use the instructions of NVIDIA's sm_80, which give the same values

#define UNROLL _Pragma("unroll")
#define INLINE static inline __attribute__((always_inline))
#define SERIES_PER_WORD (1 + HALF)

#if HALF
typedef uint Word;
typedef uint2 Word2;
typedef uint4 Word4;
#else
typedef float Word;
typedef float2 Word2;
typedef float4 Word4;
#endif

#if HALF && HALF_PTX
INLINE Word pack(float2 values) {
  Word word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(values.y), "f"(values.x));
  return word;
}
#elif HALF
INLINE Word pack(float2 values) {
  Word word;
  vstore_half2_rte(values, 0, (half*)&word);
  return word;
}
#else
INLINE Word pack(float2 values) {
  return values.x;
}
#endif

// Single precision gives its one value twice.
INLINE float2 unpack(Word word) {
#if HALF
  return vload_half2(0, (const half*)&word);
#else
  return (float2)word;
#endif
}

// The value of one of a plane's series, numbered within its batch.
INLINE float value_of(__global const Word* words, ulong index, uint series) {
#if HALF
  return vload_half(2 * index + series % 2, (__global const half*)words);
#else
  return words[index];
#endif
}

#if HALF && HALF_PTX
#define WORD_OF_2(name, instruction, portable)                     \
  INLINE Word name(Word a, Word b) {                               \
    Word word;                                                     \
    asm(instruction " %0, %1, %2;" : "=r"(word) : "r"(a), "r"(b)); \
    return word;                                                   \
  }
#define WORD_OF_3(name, instruction, portable)                                 \
  INLINE Word name(Word a, Word b, Word c) {                                   \
    Word word;                                                                 \
    asm(instruction " %0, %1, %2, %3;" : "=r"(word) : "r"(a), "r"(b), "r"(c)); \
    return word;                                                               \
  }
#else
#define WORD_OF_2(name, instruction, portable)          \
  INLINE Word name(Word first, Word second) {           \
    const float2 a = unpack(first), b = unpack(second); \
    return pack(portable);                              \
  }
#define WORD_OF_3(name, instruction, portable)                             \
  INLINE Word name(Word first, Word second, Word third) {                  \
    const float2 a = unpack(first), b = unpack(second), c = unpack(third); \
    return pack(portable);                                                 \
  }
#endif

WORD_OF_2(plus, "add.rn.f16x2", a + b)
WORD_OF_2(minus, "sub.rn.f16x2", a - b)
WORD_OF_2(times, "mul.rn.f16x2", a* b)
WORD_OF_2(greater, "max.f16x2", fmax(a, b))
WORD_OF_2(lesser, "min.f16x2", fmin(a, b))
WORD_OF_3(times_plus, "fma.rn.f16x2", fma(a, b, c))
WORD_OF_3(times_plus_or_0, "fma.rn.relu.f16x2", fmax(fma(a, b, c), 0.0f))

INLINE Word negated(Word word) {
#if HALF && HALF_PTX
  asm("neg.f16x2 %0, %0;" : "+r"(word));
  return word;
#elif HALF
  return word ^ 0x80008000;
#else
  return -word;
#endif
}

// The greater of `largest`, which is not negative, and the size of `word`.
INLINE Word larger(Word largest, Word word) {
#if HALF && HALF_PTX
  asm("abs.f16x2 %0, %0;" : "+r"(word));
  return greater(largest, word);
#else
  return pack(fmax(unpack(largest), fabs(unpack(word))));
#endif
}

// Half precision is accurate enough only while no sum is far above the noise. A series that has one
// is marked unfit, and the host searches it again in single precision. `unfit` has a bit for each
// series of a plane.
INLINE void mark_unfit(__global uint* unfit, float2 largest, float limit) {
  const uint bits = (largest.x > limit ? 1 : 0) | (largest.y > limit ? 2 : 0);
  if (HALF && bits != 0) atomic_or(unfit, bits);
}

// A bit for each series of the plane that is in the batch, and not among `unfit`.
INLINE uint live_series(uint plane, uint series_count, uint unfit) {
  if (!HALF) return 1;
  return (2 * plane + 1 < series_count ? 3 : 1) & ~unfit;
}
