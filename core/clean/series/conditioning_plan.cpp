#include "clean/series/conditioning_plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/maths/spans.hpp"
#include "clean/series/lines.hpp"
#include "formats/joining.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr Count kFewestTestedNodes = 24;
constexpr Count kMostCoarseNodes = 1024;
constexpr Count kMostExposureNodes = 1 << 16;
/// In turns over the series. The trend stands for anything slower.
constexpr double kLowestBand = 2.3;
/// Coadds must resolve so many harmonics of named mains, as later ones are faint.
constexpr double kResolvedHarmonics = 24;
constexpr double kRoughCoaddRate = 800;  // Hz
/// They give the noise's level to 0.15%.
constexpr double kFewestRoughCoadds = 2e5;
constexpr double kMostRemovedShare = 0.9;
constexpr Count kLeastBaselineCycles = 4;  // of a line, in a node

bool is_of_mission(const SeriesHeader& header) {
  return header.format == kLightCurveFormat || header.format == kSectors ||
         header.format == kEventsFormat || header.format == kJoinedEvents;
}

/// The widest part of a band that lies in no notch.
Interval between_notches(const Interval& band, std::span<const Interval> notches) {
  Interval widest;
  auto notch = std::ranges::upper_bound(notches, band.begin, {}, &Interval::end);
  for (Count begin = band.begin; begin < band.end; begin = notch++->end) {
    const bool is_last = notch == notches.end();
    const Interval free{begin, is_last ? band.end : std::min(band.end, notch->begin)};
    if (free.size() > widest.size()) widest = free;
    if (is_last) break;
  }
  return widest;
}

}  // namespace

Conditioning conditioning_of(const Observation& observation, const RangeGroup& group) {
  const Settings& settings = observation.settings;
  const CleanSettings& clean = settings.clean;
  const bool is_direct = settings.method == Method::direct;
  const bool measures =
      !group.ranges.empty() && !(is_direct && settings.direct.noise == NoiseModel::power);
  Conditioning what{
      .shape = group.shape,
      .mends = measures && clean.mend,
      .whitens = group.ranges.empty() ? observation.whitens_outputs : measures && clean.whiten,
      .finds_mains = measures && !clean.mains,
      .finest_bin = group.ranges.empty() || is_direct ? 0 : group.shape.duration(),
      .lines = observation.lines,
      .line_rate = clean.zap.empty() ? 2 * kResolvedHarmonics * clean.mains.value_or(0) : HUGE_VAL};
  // There are no mains in orbit.
  if (!observation.inputs.empty() &&
      is_of_mission(observation.inputs[group.series.front()].value()))
    what.mains.clear();
  for (const Range& range : group.ranges) {
    what.may_be_rough |= range.method == Method::fourier;
    what.longest_period = std::max(what.longest_period, range.period.max);
    what.finest_bin = std::min(
        what.finest_bin, range.native ? 0 : range.period.min / static_cast<double>(range.bins.min));
  }
  return what;
}

std::optional<Conditioning> Conditioning::rough() const {
  if (!may_be_rough || !lines.empty() || !measures()) return std::nullopt;
  Conditioning other = *this;
  other.may_be_rough = false;
  other.finest_bin = 2 * std::min(1 / kRoughCoaddRate, shape.duration() / kFewestRoughCoadds);
  if (2 * ConditioningPlan(other).fft_size > ConditioningPlan(*this).fft_size) return std::nullopt;
  return other;
}

ConditioningPlan::ConditioningPlan(const Conditioning& conditioning)
    : shape(conditioning.shape),
      nodes{shape.samples},
      starts{0, 0},
      most_jumps(std::max<Count>(1024, shape.samples / 32)),
      keeps_bumps(conditioning.keeps_bumps),
      longest_period(conditioning.longest_period / shape.tsamp) {
  if (shape.samples < kFewestTestedNodes)
    throw InputError("{} samples are too few for --mains or --zap", shape.samples);
  while (nodes.back() > 4) {
    tested_levels += nodes.back() >= kFewestTestedNodes ? 1 : 0;
    coarse_level += nodes.back() > kMostCoarseNodes ? 1 : 0;
    nodes.push_back(ceil_div(nodes.back(), 4));
    exposure_level += nodes.back() > kMostExposureNodes ? 1 : 0;
    starts.push_back(starts.back() + nodes.back());
  }

  const double longest_coadd =
      std::min(conditioning.finest_bin / 2, 1 / std::max(kLeastCoaddRate, conditioning.line_rate));
  factor = std::clamp<Count>(static_cast<Count>(longest_coadd / shape.tsamp), 1,
                             ceil_div(shape.samples, 4096));
  coadds = ceil_div(shape.samples, factor);

  // The transform is circular, and a line needs a few times 1 / width to come round to its phase.
  const std::vector<Bounds<double>> lines = lines_as_sampled(conditioning.lines, 1 / shape.tsamp);
  Count padding = coadds / 8;
  for (const Bounds<double>& line : lines) {
    const double turning = 4 * coadd_rate() / (line.max - line.min);
    padding = std::max(padding, static_cast<Count>(std::min(turning, static_cast<double>(coadds))));
  }
  fft_size = Count{1} << ceil_log2(coadds + padding);
  notches = notches_of(lines);
  if (const double share = share_of(notches); share > kMostRemovedShare)
    throw InputError("--mains and --zap would remove {:.0f}% of the spectrum", 100 * share);

  const Count narrowest = std::llround(oversampling());
  const Count widest = std::max<Count>(8192, fft_size / 512);
  for (Interval band{0, static_cast<Count>(std::ceil(kLowestBand * oversampling()))};
       band.end < fft_size / 2;) {
    band = {band.end,
            std::min(band.end + std::clamp(band.end / 12, narrowest, widest), fft_size / 2)};
    if (const Interval free = between_notches(band, notches); free.size() > 0)
      bands.push_back(free);
  }
}

Interval ConditioningPlan::bins_of(Bounds<double> hz) const {
  const Count last = fft_size / 2;
  return {std::clamp<Count>(static_cast<Count>(hz.min / bin_hz()), 1, last),
          std::clamp<Count>(static_cast<Count>(std::ceil(hz.max / bin_hz())), 1, last) + 1};
}

std::vector<Interval> ConditioningPlan::notches_of(std::span<const Bounds<double>> lines) const {
  std::vector<Interval> all;
  for (const Bounds<double>& line : lines) {
    if (line.min > coadd_rate() / 2) break;
    all.push_back(bins_of(line));
  }
  return united(std::move(all));
}

int ConditioningPlan::level_beneath(Count bin) const {
  return (ceil_log2(ceil_div(kLeastBaselineCycles * fft_size * factor, bin)) + 1) / 2;
}

double ConditioningPlan::share_of(std::span<const Interval> bins) const {
  return 2 * static_cast<double>(total_size(bins)) / static_cast<double>(fft_size);
}

// Probes are moved at random within their even shares, so that no period can hide among them.
Count ConditioningPlan::probed_node(int level, Count probe) const {
  const Count differences = nodes[level] - 1;
  if (differences <= kLevelProbes) return probe;
  const std::uint32_t mixed = static_cast<std::uint32_t>(probe * probe) * 0x9e3779b1U;
  return probe * differences / kLevelProbes + Count{mixed >> 8} % (differences / kLevelProbes);
}

double ConditioningPlan::neighbour_weight() const {
  return (1 - static_cast<double>(factor % 2) / static_cast<double>(factor * factor)) / 8;
}

}  // namespace pleat
