#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "backend/series_bank.hpp"
#include "base/timeline.hpp"
#include "clean/series/events.hpp"
#include "clean/series/lines.hpp"
#include "clean/series/noise_model.hpp"
#include "clean/series/trend.hpp"

// The passes over whole series that conditioning is made of. Each back end has its own. Only small
// summaries come back to the host, where the Conditioner decides alike for all of them.
namespace pleat {

/// Sums over the coadds of a series. A bend is a coadd less the mean of its two neighbours, in
/// which red noise and smooth pulses hardly show.
struct CoaddSums {
  float squares = 0;
  float bend_squares = 0;
  float windowed_bend_squares = 0;  // weighted by the square of the window
  float bend_cubes = 0;
};

/// What the passes are told of one series, and what they tell.
struct SeriesWork {
  Count row = 0;         // of the bank
  Count place = 0;       // among those worked on together; it has a pyramid, a copy and a spectrum
  bool on_copy = false;  // passes read the copy, and edit() makes it from the row
  float pivot = 0;

  // From survey().
  std::vector<float> probes;      // as a NoiseByScale takes them
  std::vector<float> probed;      // the first sample of each probe of level 0
  std::vector<BlockMean> coarse;  // the nodes of the coarse level

  // For find_jumps(), and from it.
  std::vector<float> limits;  // by tested level
  Count least_run = 0;
  std::vector<Count> jump_counts;  // of run ends, and then by tested level
  std::vector<Jump> jumps;         // in any order; incomplete if there are over the plan's most

  // For average(), and from it.
  std::vector<Interval> stretches;
  std::vector<BlockMean> averages;

  // For edit().
  float fill = std::numeric_limits<float>::quiet_NaN();  // samples that equal it are left out
  std::vector<Patch> patches;
  std::array<float, Trend::kTerms> trend{};

  // For the coadds that transform() and whiten() start from. A coadd is the sum of its samples,
  // less pivot and level, times unit over the root of their number. Each missing one is bridged:
  // from the top of the pyramid down, the mean of the nodes about it pulls it from the level by
  // their trust, or by less if they are under half as full as is usual.
  float level = 0;
  float unit = 1;
  float present = 1;  // share
  std::vector<float> trust;

  // From transform().
  CoaddSums sums;

  // For measure_bands(), and from it. White noise has its variance as its power.
  std::vector<Interval> bands;
  std::vector<BandPower> powers;

  // For whiten().
  Curve gains;

  // For fit_lines(), and from it. The baseline joins the nodes of one level by straight lines, or
  // is flat if there is no such level.
  std::vector<Interval> notches;  // Fourier bins, in order
  int baseline_level = 0;
  LineSums line_sums;

  // For subtract_lines(). Its length is 0 before the first.
  LineMove move;
};

struct PassesJob {
  const ConditioningPlan& plan;  // outlives the passes
  Count places = 1;
  int threads = 1;
  Timeline* timeline = nullptr;
};

/// A band's level starts as the geometric mean of this many of its bins, and is then the mean of
/// those that are not lines, so many times over.
constexpr Count kBandProbes = 64;
constexpr int kBandRounds = 3;
constexpr float kGeometricMean = 0.5615F;  // of noise powers, over their mean
constexpr float kClippedMean = 0.98509F;   // likewise, of those under kLinePower

using Works = std::span<SeriesWork* const>;

/// Each pass is done on return. Those after survey() use the pyramid that it left.
class SeriesPasses {
 public:
  virtual ~SeriesPasses() = default;

  /// For the passes from now on.
  virtual void use(SeriesBank& bank) = 0;

  virtual void survey(Works works) = 0;
  /// The nodes of the exposure level.
  virtual std::vector<BlockMean> exposure(const SeriesWork& work) = 0;
  virtual void find_jumps(Works works) = 0;
  virtual void average(Works works) = 0;
  /// Applies the patches, and subtracts the trend.
  virtual void edit(Works works) = 0;
  /// Finds the powers of the coadds, under a window that is half a turn of a sine. Then
  /// measures the bands.
  virtual void transform(Works works) = 0;
  virtual void measure_bands(Works works) = 0;
  /// Subtracts, from the samples as the coadds scale them, what the gains take out of the coadds,
  /// which are padded by odd reflection. The pivot is then 0.
  virtual void whiten(Works works) = 0;
  /// Finds the gradient, and its sums.
  virtual void fit_lines(Works works) = 0;
  /// Makes the move, and keeps the samples' unit. No other pass may come between those of one fit.
  virtual void subtract_lines(Works works) = 0;
};

/// Of a back end's memory, for each place.
inline Count passes_bytes(const ConditioningPlan& plan) {
  return bytes_of<float>(plan.shape.samples + 2 * plan.fft_size + 4) +
         bytes_of<BlockMean>(plan.starts.back()) + bytes_of<Jump>(plan.most_jumps);
}

}  // namespace pleat
