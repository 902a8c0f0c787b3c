#pragma once

/// Compiles a function, with all that it calls, a second time for AVX2, and chooses between the two
/// when the program starts. It must hold no vector sums, whose rounding would then differ.
#if defined(__x86_64__) && !defined(__clang__)
#define PLEAT_WIDE_LOOPS [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define PLEAT_WIDE_LOOPS
#endif
