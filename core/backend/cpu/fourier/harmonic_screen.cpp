// Lanes take neighbouring trials. Their harmonics lie within a few vectors of each other, so they
// are picked by shuffles, which are several times as fast as gathers.
#include "backend/cpu/fourier/harmonic_screen.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

#include "base/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/fourier/harmonic_screen.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pleat::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using RealTag = hn::CappedTag<float, kLine>;
using WordTag = hn::RebindToSigned<RealTag>;
using Reals = hn::Vec<RealTag>;
using Words = hn::Vec<WordTag>;

struct Points {
  Reals real;
  Reals imaginary;
};

HWY_INLINE Points load_points(const float* points, Count index) {
  const auto lanes = static_cast<Count>(hn::Lanes(RealTag()));
  return {hn::Load(RealTag(), points + 2 * index * lanes),
          hn::Load(RealTag(), points + (2 * index + 1) * lanes)};
}

HWY_INLINE void store_points(const Points& own, float* points, Count index) {
  const auto lanes = static_cast<Count>(hn::Lanes(RealTag()));
  hn::Store(own.real, RealTag(), points + 2 * index * lanes);
  hn::Store(own.imaginary, RealTag(), points + (2 * index + 1) * lanes);
}

HWY_INLINE Points in_all_lanes(std::complex<float> value) {
  return {hn::Set(RealTag(), value.real()), hn::Set(RealTag(), value.imag())};
}

/// a + root b, and a - root b.
HWY_INLINE void butterfly(Points& a, Points& b, const Points& root) {
  const Reals two = hn::Set(RealTag(), 2);
  const Points sum{
      hn::NegMulAdd(b.imaginary, root.imaginary, hn::MulAdd(b.real, root.real, a.real)),
      hn::MulAdd(b.real, root.imaginary, hn::MulAdd(b.imaginary, root.real, a.imaginary))};
  b = {hn::MulSub(two, a.real, sum.real), hn::MulSub(two, a.imaginary, sum.imaginary)};
  a = sum;
}

/// words[offsets], where no offset is over `last`.
HWY_INLINE Words pick(const std::int32_t* words, Words offsets, std::int32_t last) {
  const WordTag d;
  const auto lanes = static_cast<std::int32_t>(hn::Lanes(d));
  const auto within = hn::IndicesFromVec(d, hn::And(offsets, hn::Set(d, lanes - 1)));
  Words picked = hn::TableLookupLanes(hn::LoadU(d, words), within);
  for (std::int32_t first = lanes; first <= last; first += lanes) {
    picked = hn::IfThenElse(hn::Gt(offsets, hn::Set(d, first - 1)),
                            hn::TableLookupLanes(hn::LoadU(d, words + first), within), picked);
  }
  return picked;
}

/// One harmonic of each lane's trial.
struct Harmonic {
  std::uint64_t first;  // the first lane's position, plus a half
  std::int32_t span;    // from that to the last lane's, with kPositionBits of fraction
  Words offsets;        // to each lane's, likewise

  HWY_INLINE void move_by(const Harmonic& step, bool is_up) {
    first = is_up ? first + step.first : first - step.first;
    span = is_up ? span + step.span : span - step.span;
    offsets = is_up ? hn::Add(offsets, step.offsets) : hn::Sub(offsets, step.offsets);
  }

  template <bool kHalf>
  HWY_INLINE Points amplitudes(const std::int32_t* words, Count apart) const {
    const WordTag d;
    const auto fraction =
        static_cast<std::int32_t>(static_cast<std::uint32_t>(first) >> (32 - kPositionBits));
    const Words whole = hn::ShiftRight<kPositionBits>(hn::Add(offsets, hn::Set(d, fraction)));
    // Without the fraction's own carry, so that the branch is foreseen.
    const std::int32_t last = (span >> kPositionBits) + 1;
    words += first >> 32;
    const Words picked = pick(words, whole, last);
    return {hn::BitCast(RealTag(), kHalf ? hn::And(picked, hn::Set(d, -0x10000)) : picked),
            hn::BitCast(RealTag(),
                        kHalf ? hn::ShiftLeft<16>(picked) : pick(words + apart, whole, last))};
  }
};

HWY_INLINE Harmonic fundamentals(const ScreenLevel& level, Count first_trial, Count last_trial) {
  const auto lanes = static_cast<Count>(hn::Lanes(WordTag()));
  const std::uint64_t first = level.ruler(FourierTrials::step_of(level.level, first_trial));
  HWY_ALIGN std::array<std::int32_t, kLine> offsets{};
  for (Count lane = 1; lane < lanes; ++lane) {
    const Count step =
        FourierTrials::step_of(level.level, std::min(first_trial + lane, last_trial));
    offsets[lane] = static_cast<std::int32_t>((level.ruler(step) - first) >> (32 - kPositionBits));
  }
  return {first, offsets[lanes - 1], hn::Load(WordTag(), offsets.data())};
}

/// Pairs harmonics from both ends, so that a complex transform of half the length gives the even
/// and the odd bins of the profile.
template <bool kHalf>
HWY_INLINE void gather_points(const ScreenedSpectrum& spectrum, const ScreenLevel& level,
                              const Harmonic& fundamental, float* HWY_RESTRICT points) {
  const RealTag d;
  const Count count = level.points;
  const std::int32_t* words = spectrum.words();
  const Count apart = spectrum.apart();
  const float* weights = level.weights.data();
  const std::complex<float>* roots = level.roots.data();
  const std::uint16_t* places = level.bit_reversed.data();
  Harmonic low{1U << 31, 0, hn::Zero(WordTag())};
  Harmonic high{low.first + count * fundamental.first,
                static_cast<std::int32_t>(count * fundamental.span),
                hn::Mul(fundamental.offsets, hn::Set(WordTag(), static_cast<std::int32_t>(count)))};
  store_points({hn::Zero(d), hn::Zero(d)}, points, 0);
  for (Count k = 1; k <= count / 2; ++k) {
    low.move_by(fundamental, true);
    high.move_by(fundamental, false);
    const Points own = low.amplitudes<kHalf>(words, apart);
    const Points other = high.amplitudes<kHalf>(words, apart);
    const Reals weight = hn::Set(d, weights[count - k]);
    const Reals real = hn::Mul(own.real, hn::Set(d, weights[k]));
    const Reals imaginary = hn::Mul(own.imaginary, hn::Set(d, weights[k]));
    Points sum{hn::MulAdd(other.real, weight, real),
               hn::NegMulAdd(other.imaginary, weight, imaginary)};
    Points difference{hn::NegMulAdd(other.real, weight, real),
                      hn::MulAdd(other.imaginary, weight, imaginary)};
    butterfly(sum, difference, in_all_lanes(roots[k + count / 2]));
    store_points(sum, points, places[k]);
    store_points({difference.real, hn::Neg(difference.imaginary)}, points, places[count - k]);
  }
}

/// Makes transforms four times as long as `done`. The last pass stores nothing, and returns the
/// greatest part of any point.
template <bool kIsLast>
HWY_INLINE Reals radix_4_pass(const ScreenLevel& level, Count done, float* HWY_RESTRICT points) {
  const Count count = level.points;
  const Count stride = count / (2 * done);
  const std::complex<float>* roots = level.roots.data();
  Reals most = hn::Zero(RealTag());
  for (Count j = 0; j < done; ++j) {
    const Points inner = in_all_lanes(roots[2 * j * stride]);
    const Points outer = in_all_lanes(roots[j * stride]);
    const Points turned{hn::Neg(outer.imaginary), outer.real};
    for (Count i = j; i < count; i += 4 * done) {
      Points a = load_points(points, i);
      Points b = load_points(points, i + done);
      Points c = load_points(points, i + 2 * done);
      Points d = load_points(points, i + 3 * done);
      butterfly(a, b, inner);
      butterfly(c, d, inner);
      butterfly(a, c, outer);
      butterfly(b, d, turned);
      if constexpr (kIsLast) {
        const Reals real = hn::Max(hn::Max(a.real, b.real), hn::Max(c.real, d.real));
        const Reals imaginary =
            hn::Max(hn::Max(a.imaginary, b.imaginary), hn::Max(c.imaginary, d.imaginary));
        most = hn::Max(most, hn::Max(real, imaginary));
      } else {
        store_points(a, points, i);
        store_points(b, points, i + done);
        store_points(c, points, i + 2 * done);
        store_points(d, points, i + 3 * done);
      }
    }
  }
  return most;
}

HWY_INLINE void radix_2_pass(Count count, float* HWY_RESTRICT points) {
  for (Count i = 0; i < count; i += 2) {
    const Points a = load_points(points, i);
    const Points b = load_points(points, i + 1);
    store_points({hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)}, points, i);
    store_points({hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)}, points, i + 1);
  }
}

void screen_in_lanes(const ScreenedSpectrum& spectrum, const ScreenLevel& level, Interval trials,
                     float* points, float* snrs) {
  const auto lanes = static_cast<Count>(hn::Lanes(RealTag()));
  for (Count first = trials.begin; first < trials.end; first += lanes) {
    const Harmonic fundamental = fundamentals(level, first, trials.end - 1);
    if (spectrum.apart() == 0) {
      gather_points<true>(spectrum, level, fundamental, points);
    } else {
      gather_points<false>(spectrum, level, fundamental, points);
    }
    Count done = 1 + ceil_log2(level.points) % 2;
    if (done == 2) radix_2_pass(level.points, points);
    for (; 4 * done < level.points; done *= 4) radix_4_pass<false>(level, done, points);
    hn::StoreU(radix_4_pass<true>(level, done, points), RealTag(), snrs + (first - trials.begin));
  }
}

}  // namespace pleat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pleat::cpu {
namespace {

constexpr Count kAmplitudesInPiece = 1 << 16;

std::uint32_t upper_bits(float value) {
  return (std::bit_cast<std::uint32_t>(value) + 0x8000U) >> 16;
}

/// A vector may be read from just past the last amplitude.
Count padded_reach(Count reach) {
  return reach + 2 * kLine;
}

}  // namespace

HWY_EXPORT(screen_in_lanes);

ScreenedSpectrum::ScreenedSpectrum(Count reach, Precision precision)
    : size_(padded_reach(reach)),
      precision_(precision),
      words_(bytes(reach, precision) / bytes_of<std::int32_t>(1)) {}

Count ScreenedSpectrum::bytes(Count reach, Precision precision) {
  return bytes_of<std::int32_t>(padded_reach(reach) * (precision == Precision::half ? 1 : 2));
}

void ScreenedSpectrum::fill(std::span<const std::complex<float>> amplitudes, int threads) {
  parallel_pieces(size_, kAmplitudesInPiece, threads, [&](Interval piece, int) {
    std::int32_t* words = words_.data();
    const Count end = std::clamp(std::ssize(amplitudes), piece.begin, piece.end);
    if (precision_ == Precision::half) {
      for (Count i = piece.begin; i < end; ++i) {
        words[i] = static_cast<std::int32_t>(upper_bits(amplitudes[i].real()) << 16 |
                                             upper_bits(amplitudes[i].imag()));
      }
    } else {
      for (Count i = piece.begin; i < end; ++i) {
        words[i] = std::bit_cast<std::int32_t>(amplitudes[i].real());
        words[size_ + i] = std::bit_cast<std::int32_t>(amplitudes[i].imag());
      }
    }
    for (const Count first : {Count{0}, apart()})
      std::fill(words + first + end, words + first + piece.end, 0);
  });
}

ScreenLevel::ScreenLevel(const FourierTrials& trials, int number)
    : ruler(trials.ruler()), level(number), points(trials.bins_at(number) / 2) {
  for (const double weight : trials.weights_at(level))
    weights.push_back(static_cast<float>(weight / 2));
  for (Count i = 0; i <= points; ++i) {
    roots.emplace_back(
        std::polar(1.0, std::numbers::pi * static_cast<double>(i) / static_cast<double>(points)));
  }
  bit_reversed.resize(points);
  for (Count i = 1; i < points; ++i)
    bit_reversed[i] = static_cast<std::uint16_t>(bit_reversed[i / 2] / 2 + i % 2 * points / 2);
}

void screen_trials(const ScreenedSpectrum& spectrum, const ScreenLevel& level, Interval trials,
                   float* scratch, float* snrs) {
  HWY_DYNAMIC_DISPATCH(screen_in_lanes)(spectrum, level, trials, scratch, snrs);
}

}  // namespace pleat::cpu
#endif
