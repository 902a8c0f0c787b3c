// Folds each trial of one level by an inverse FFT of its harmonics, and screens its greatest bin.
// Nothing of the profile is stored. The second index is the plane. Follows word.cl and trials.cl.
//
// Harmonics k and POINTS - k are paired, so that a complex transform of POINTS gives the even and
// the odd bins. Up to 64 bins, one work-item does all that in registers. Above, each takes the
// harmonics of two residues, and the transform over the residues goes through local memory.
// Neighbouring work-items take neighbouring trials, so their loads are close.
//
// Set by the host:
//   GROUP      work-items in a group: a power of two, 16 to 256
//   BIN_BITS   a profile has 2^BIN_BITS bins: 3 to 10
//   COSINES    words for the cosines of 0 to 8 32nds of a turn
//   TWO        the word for 2
//   WORD_GAIN  as in spectrum.cl

#define POINT_BITS (BIN_BITS - 1)
#define POINTS (1 << POINT_BITS)
#define HELD (POINTS < 32 ? POINTS : 32)  // by a work-item
#define ITEMS (POINTS / HELD)             // for a trial
#define TRIALS (GROUP / ITEMS)            // of a group
#define RESIDUE_BITS (POINT_BITS - 4)
#define RESIDUES (1 << RESIDUE_BITS)
#define PITCH (GROUP + (TRIALS < 16 ? TRIALS : 0))

INLINE int reversed(int index, int bits) {
  return ((index & 1) << 4 | (index & 2) << 2 | (index & 4) | (index & 8) >> 2 | index >> 4) >>
         (5 - bits);
}

// a + root b, and a - root b.
INLINE void butterfly(Word2* a, Word2* b, Word2 root) {
  const Word2 sum = (Word2)(times_plus(negated(b->y), root.y, times_plus(b->x, root.x, a->x)),
                            times_plus(b->x, root.y, times_plus(b->y, root.x, a->y)));
  *b = (Word2)(times_plus(a->x, TWO, negated(sum.x)), times_plus(a->y, TWO, negated(sum.y)));
  *a = sum;
}

// Takes its points in bit-reversed order.
INLINE void inverse_fft(Word2* points, const int bits) {
  const Word cosines[9] = {COSINES};
  UNROLL for (int bit = 0; bit < bits; ++bit) {
    UNROLL for (int i = 0; i < 1 << bits; ++i) {
      if (i >> bit & 1) continue;
      Word2* a = points + i;
      Word2* b = a + (1 << bit);
      const int angle = (i & ((1 << bit) - 1)) << (4 - bit);
      if (angle % 8 == 0) {
        const Word2 turned = angle == 0 ? *b : (Word2)(negated(b->y), b->x);
        *b = (Word2)(minus(a->x, turned.x), minus(a->y, turned.y));
        *a = (Word2)(plus(a->x, turned.x), plus(a->y, turned.y));
      } else if (angle < 8) {
        butterfly(a, b, (Word2)(cosines[angle], cosines[8 - angle]));
      } else {
        butterfly(a, b, (Word2)(negated(cosines[16 - angle]), cosines[angle - 8]));
      }
    }
  }
}

// Points k and POINTS - k, from those harmonics. `terms` has their weights, and then their root.
INLINE void pair_up(Word2 own, Word2 other, Word4 terms, Word2* low, Word2* high) {
  const Word real = times(own.x, terms.x), imaginary = times(own.y, terms.x);
  *low =
      (Word2)(times_plus(other.x, terms.y, real), times_plus(negated(other.y), terms.y, imaginary));
  *high =
      (Word2)(times_plus(negated(other.x), terms.y, real), times_plus(other.y, terms.y, imaginary));
  butterfly(low, high, terms.zw);
  high->y = negated(high->y);
}

INLINE Word2 turned_by(Word2 point, Word2 root) {
  return (Word2)(times_plus(negated(point.y), root.y, times(point.x, root.x)),
                 times_plus(point.x, root.y, times(point.y, root.x)));
}

INLINE Word greatest_part(const Word2* points) {
  Word2 most = points[0];
  UNROLL for (int i = 1; i < HELD; ++i) {
    most = (Word2)(greater(most.x, points[i].x), greater(most.y, points[i].y));
  }
  return greater(most.x, most.y);
}

// `terms` has, for each work-item of a trial, what pair_up() takes and then the roots between the
// two steps. The trials that the noise floor samples come after the level's own.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void screen_harmonics(
    ScreenLaunch launch, __global const Word2* restrict amplitudes,
    __global const Word4* restrict terms, __global const uint* restrict sampled_trials,
    __global uint* cells, __global int* samples, __global int* kept) {
  const uint column = get_local_id(0) % TRIALS;
  const uint residue = get_local_id(0) / TRIALS;
  const uint slot = get_group_id(0) * TRIALS + column;
  const uint sample = slot - launch.trials;
  uint trial = launch.first_trial + min(slot, launch.trials - 1);
  if (sample < launch.samples)
    trial =
        (sampled_trials[launch.first_sample + sample] + (1 << launch.level >> 1)) >> launch.level;
  const ulong position =
      position_of((ulong)trial << (launch.level + 2), launch.oversampling, launch.shift);
  amplitudes += get_group_id(1) * launch.word_pitch;
  Word2 points[HELD];

#if ITEMS == 1
  ulong low = 1u << 31, high = low + POINTS * position;
  points[0] = 0;
  UNROLL for (int k = 1; k <= POINTS / 2; ++k) {
    low += position;
    high -= position;
    Word2 own, other;
    pair_up(amplitudes[low >> 32], amplitudes[high >> 32], terms[k - 1], &own, &other);
    points[reversed(POINTS - k, POINT_BITS)] = other;
    points[reversed(k, POINT_BITS)] = own;
  }
  inverse_fft(points, POINT_BITS);
#else
  // Residue r pairs with RESIDUES - r. The first work-item has the two that pair with themselves.
  __local Word2 tile[32 * PITCH];
  terms += 32 * residue;
  const ulong stride = RESIDUES * position;
  ulong low = (1u << 31) + (residue == 0 ? RESIDUES : residue) * position;
  const ulong both = (1ul << 32) + POINTS * position;
  Word2 lows[16], highs[16];
  UNROLL for (int j = 0; j < 16; ++j) {
    if (j == 8 && residue == 0) low = (1u << 31) + stride / 2;
    pair_up(amplitudes[low >> 32], amplitudes[(both - low) >> 32], terms[j], lows + j, highs + j);
    low += stride;
  }
  UNROLL for (int j = 0; j < 16; ++j) {
    const Word2 first = j == 0 ? (Word2)0 : j <= 8 ? lows[(j + 15) % 16] : highs[15 - j];
    const Word2 second = j < 8 ? lows[j % 8 + 8] : highs[(23 - j) % 16];
    points[reversed(j, 4)] = residue == 0 ? first : lows[j];
    points[16 + reversed(j, 4)] = residue == 0 ? second : highs[15 - j];
  }
  inverse_fft(points, 4);
  inverse_fft(points + 16, 4);
  UNROLL for (int n = 0; n < 16; ++n) {
    const Word4 roots = terms[16 + n];
    tile[n * PITCH + get_local_id(0)] = n == 0 ? points[n] : turned_by(points[n], roots.xy);
    tile[(16 + n) * PITCH + get_local_id(0)] =
        n == 0 ? points[16] : turned_by(points[16 + n], roots.zw);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int part = 0; part < 32 / RESIDUES; ++part) {
    UNROLL for (int r = 0; r < RESIDUES; ++r) {
      const int row = part * ITEMS + (r < ITEMS ? 0 : 16);
      const int writer = r < ITEMS ? r : (RESIDUES - r) % ITEMS;
      points[part * RESIDUES + reversed(r, RESIDUE_BITS)] =
          tile[(row + residue) * PITCH + writer * TRIALS + column];
    }
    inverse_fft(points + part * RESIDUES, RESIDUE_BITS);
  }
#endif

  // Floats that are not negative are in the order of their bits.
  const float2 snrs = fmax(unpack(greatest_part(points)) / WORD_GAIN, 0.0f);
  if (fmax(snrs.x, snrs.y) < launch.limit && sample >= launch.samples && launch.kept_pitch == 0)
    return;
  UNROLL for (int i = 0; i < SERIES_PER_WORD; ++i) {
    const ulong series = get_group_id(1) * SERIES_PER_WORD + i;
    const float snr = i == 0 ? snrs.x : snrs.y;
    if (series >= launch.series) break;
    if (sample < launch.samples) {
      atomic_max(samples + series * launch.sample_pitch + launch.first_value +
                     sample * launch.levels + launch.level,
                 as_int(snr));
    }
    if (slot >= launch.trials) continue;
    if (launch.kept_pitch > 0)
      atomic_max(kept + series * launch.kept_pitch + launch.first_kept + slot, as_int(snr));
    if (snr >= launch.limit) {
      atomic_max(
          cells + series * launch.cell_pitch + launch.cell_origin + (trial >> launch.cell_bits),
          (as_uint(snr) << 1 & ~0xfffu) | launch.level << 8 |
              (trial & ((1 << launch.cell_bits) - 1)));
    }
  }
}
