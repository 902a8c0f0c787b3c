#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "pulses/dip.hpp"
#include "pulses/trace.hpp"

namespace pleat {

/// What is known of a pulse before it is folded.
using Guess = PulseTrain;

/// Coadds over which the phase is taken to be linear. A turn is 2^32.
struct PhaseRun {
  Interval coadds;
  std::uint32_t phase = 0;  // of the first
  std::uint32_t rate = 0;
};

/// How one candidate is folded. A coadd is the sum of `decimation` samples, and goes whole into the
/// bin that holds its centre, so that bins share no noise.
struct FoldPlan {
  Guess guess;
  Shape shape;
  Frame frame;
  Count bins = 0;        // a power of two
  Count harmonics = 0;   // those that are fitted; the bins and the coadds resolve them
  Count decimation = 1;  // a power of two
  /// The first coadd of each sub-integration, then the end. Each is half a turn from the pulse.
  std::vector<Count> starts;
  bool keeps_trace = false;
  double spectral_index = 0;  // that sub-bands are weighted by

  [[nodiscard]] Count subints() const { return std::ssize(starts) - 1; }
  [[nodiscard]] double coadd_seconds() const {
    return static_cast<double>(decimation) * shape.tsamp;
  }
  /// Of a trace, with the sums that are made of it.
  static Count trace_bytes(Count coadds) { return bytes_of<float>(7 * coadds); }
  [[nodiscard]] double turns_at(double time) const;

  /// Calls body(run) for each PhaseRun of `part`. A coadd's phase does not depend on the part.
  template <typename Body>
  void for_each_run(Interval part, const Body& body) const {
    const Count length = guess.motion.is_parabolic() && !frame.delays ? 1024 : 64;
    for (Count run = part.begin / length * length; run < part.end; run += length) {
      const double time = (static_cast<double>(run) + 0.5) * coadd_seconds();
      const double turns = turns_at(time);
      const std::uint32_t rate =
          fixed_phase((turns_at(time + static_cast<double>(length) * coadd_seconds()) - turns) /
                      static_cast<double>(length));
      const Count first = std::max(run, part.begin);
      body(PhaseRun{{first, std::min(run + length, part.end)},
                    fixed_phase(turns) + static_cast<std::uint32_t>(first - run) * rate,
                    rate});
    }
  }

  /// Calls body(coadd, bin) for each coadd of `part`.
  template <typename Body>
  void for_each_bin(Interval part, const Body& body) const {
    for_each_run(part, [&body, shift = 32 - ceil_log2(bins)](PhaseRun run) {
      for (Count i = run.coadds.begin; i < run.coadds.end; ++i, run.phase += run.rate)
        body(i, Count{run.phase >> shift});
    });
  }

  /// Calls body(subint, coadds) for each sub-integration that has some of `part`.
  template <typename Body>
  void for_each_subint(Interval part, const Body& body) const {
    for (Count s = 0; s < subints(); ++s) {
      const Interval own{std::max(part.begin, starts[s]), std::min(part.end, starts[s + 1])};
      if (own.size() > 0) body(s, own);
    }
  }
};

constexpr Count kMostDecimation = 256;

/// Plans to fold the first `samples` of `shape`. `smear` is the seconds by which the data are
/// already blurred. There are fewer than two sub-integrations if there are fewer than two turns.
FoldPlan plan_fold(const Guess& guess, const Shape& shape, Count samples, double smear,
                   Count subints, std::shared_ptr<const KnownDelays> delays);

struct Subband {
  double frequency = 0;     // MHz
  double delay_per_dm = 0;  // seconds; the mean of its channels'
  double lag = 0;           // seconds of delay that shifts by whole coadds leave in it
  double spread = 0;        // the standard deviation of that among its channels
  /// What each count adds to its sums, for a source whose flux density is the SEFD. In proportion
  /// to that, where the bandwidth is not known.
  double gain = 1;
};

/// Sums by sub-integration, sub-band and phase bin. A series is one sub-band.
struct Cube {
  Cube(FoldPlan fold_plan, std::vector<Subband> bands);
  /// Its plan and its band, with no sums.
  [[nodiscard]] Cube outline() const;
  /// The memory that a cube takes, with its fit.
  static Count bytes(const FoldPlan& plan, Count subbands);

  [[nodiscard]] std::span<double> row(Count subint, Count subband) {
    return std::span(sums).subspan((subint * std::ssize(subbands) + subband) * plan.bins,
                                   plan.bins);
  }
  /// Notes that a bin has had `samples` samples of one coadd.
  void tally(Count subint, Count bin, Count coadd, double samples) {
    counts[subint * plan.bins + bin] += samples;
    times[subint * plan.bins + bin] +=
        samples * (static_cast<double>(coadd) + 0.5) * plan.coadd_seconds();
  }

  FoldPlan plan;
  std::vector<Subband> subbands;  // lowest first
  std::vector<double> sums;
  std::vector<double> counts;  // by sub-integration and bin; the same in every sub-band
  std::vector<double> times;   // likewise: the sum of the samples' times
  pulses::Trace trace;
  // Seconds for each pc/cm^3, or 0 where no frequency is known: by which its times lag those at
  // infinite frequency, and by which the middle of the band lags its times.
  double top_lag = 0;
  double middle_lag = 0;
  /// The share of a channel's scale, a variance, that a source makes up if its own is the SEFD's
  /// square. 0 where the scale is that of the noise alone.
  double own_scale = 0;
  // Where the data have been conditioned, for a recorded series.
  double skew = 0;
  std::vector<Bounds<double>> lines;
  pulses::Recording for_dips;
};

/// NaN marks a missing sample.
Cube fold_series(std::span<const float> samples, const FoldPlan& plan);

/// For coadds that are all whole.
void tally_coadds(Cube& cube);

/// Where a profile's level is taken. The whole turn has less noise, but only the half opposite the
/// pulse leaves no step where a turn is unfinished.
enum class Level { whole_turn, off_pulse };

/// Takes each profile's level off it, and the ramp that a drifting baseline folds into. The drift
/// is measured away from the pulse, which therefore keeps its shape however bright it is.
void remove_baseline(Cube& cube, Level level);

}  // namespace pleat
