#include "search/inputs/schedule.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/log.hpp"
#include "base/memory.hpp"
#include "clean/series/lines.hpp"
#include "formats/lists/catalogue.hpp"
#include "formats/lists/par_file.hpp"
#include "formats/lists/zap_lists.hpp"
#include "plan/burst_ladder.hpp"
#include "plan/direct/significance.hpp"
#include "plan/radiometer.hpp"
#include "search/inputs/following.hpp"

namespace pleat {
namespace {

constexpr double kMostTrials = 1e8;  // series times motions, in one group

/// In turns: the narrowest and the widest boxcar of any trial.
Bounds<double> duty_cycles(const RangePlan& range) {
  Bounds<double> all{1, 0};
  const auto add = [&](Count narrowest, Count widest, Count bins) {
    all.min = std::min(all.min, static_cast<double>(narrowest) / static_cast<double>(bins));
    all.max = std::max(all.max, static_cast<double>(widest) / static_cast<double>(bins));
  };
  for (const Transform& transform : range.ffa.transforms) {
    add(range.ffa.widths.front(), range.ffa.widths.back(), transform.bins);
  }
  if (range.points.count > 0)
    add(range.points.widths.front(), range.points.widths.back(), range.points.bins);
  if (range.is_fourier())
    add(kNarrowestWidth, range.fourier.lattice_bins() / 2, range.fourier.lattice_bins());
  for (const Ladder& ladder : range.direct.ladders) {
    for (Count halvings = 0; halvings <= ladder.halvings; ++halvings) {
      const Count bins = ladder.bins >> halvings;  // coadded in pairs for as long as two are left
      add(1, static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(bins / 2))), bins);
    }
  }
  return all.max > 0 ? all : Bounds<double>{0, 0};
}

/// The direct search keeps every hit, and writes it out.
void refuse_flood_of_hits(const RangeGroup& group, const Plan& plan) {
  constexpr double kMostChanceHits = 4e6;  // in one series
  constexpr double kBytesPerHit = 200;
  double hits = 0;
  for (const RangePlan& range : plan.ranges) hits += chance_hits(range.direct, plan.settings);
  const auto room = static_cast<double>(Ledger().left(Memory::host));
  const double most =
      std::min(kMostChanceHits, room / kBytesPerHit / static_cast<double>(group.trials()));
  if (hits <= most) return;
  throw LimitError("noise alone would give {:.2g} hits in each series, and the limit is {:.2g}; {}",
                   hits, most,
                   plan.settings.direct.noise == NoiseModel::power ? "lower direct.false_alarm"
                                                                   : "raise --snr-min");
}

/// Seconds.
double finest_bin_of(const Observation& observation) {
  double finest = HUGE_VAL;
  for (const ScheduledGroup& group : observation.groups) {
    for (const SearchedRange& range : group.described) {
      const double bin = range.period_min / static_cast<double>(range.bins_min);
      finest = std::min(finest, group.is_points() ? bin : std::max(bin, range.tsamp));
    }
  }
  return finest;
}

}  // namespace

void log_trials(const Observation& observation) {
  if (observation.is_filterbank()) {
    log::info("{} DM trials from {:g} to {:g}", observation.inputs.size(),
              observation.inputs.front().value().dm.value(),
              observation.inputs.back().value().dm.value());
  }
  std::set<double, std::greater<>> indices;
  for (const RangeGroup& group : observation.groups) indices.insert(group.spectral_index());
  if (*indices.rbegin() != 0) {
    log::info("channels are weighted for a spectral index of {:g}",
              fmt::join(indices, ", and again for "));
  }
  const RangeGroup& finest = *std::ranges::max_element(
      observation.groups, {}, [](const RangeGroup& group) { return group.motions.size(); });
  double removed = 0;  // Hz
  for (const Bounds<double>& line : lines_as_sampled(observation.lines, 1 / finest.shape.tsamp))
    removed += line.max - line.min;
  if (removed > 0 && !finest.is_points()) {
    log::info("interference lines take up {:.2f}% of the spectrum",
              200 * removed * finest.shape.tsamp);
  }
  const Settings& settings = observation.settings;
  if (settings.orbit || settings.jerk) {
    log::info("up to {} trials of {}", finest.motions.size(),
              settings.orbit ? "orbits" : "acceleration and jerk");
  } else if (finest.motions.size() > 1 || !finest.motions.front().is_at_rest()) {
    log::info("up to {} acceleration trials from {:.4g} to {:.4g} m/s^2", finest.motions.size(),
              finest.motions.front().accel, finest.motions.back().accel);
  }
}

ScheduledGroup scheduled(RangeGroup group, const Plan& plan, const Settings& settings) {
  if (static_cast<double>(group.trials()) > kMostTrials) {
    throw LimitError("{} series under {} motions are over the limit of {:g} trials",
                     group.series.size(), group.motions.size(), kMostTrials);
  }
  if (plan.is_direct()) refuse_flood_of_hits(group, plan);
  ScheduledGroup result{std::move(group), {}, plan.work()};
  const Motion& first = result.motions.front();
  const Motion& last = result.motions.back();
  const Count with_first = std::ranges::count(result.motions, first.accel, &Motion::accel);
  const OrbitSpan orbits = settings.orbit.value_or(OrbitSpan());
  for (Count range = 0; range < std::ssize(plan.ranges); ++range) {
    const RangePlan& part = plan.ranges[range];
    const PeriodogramAxes axes(plan, range);
    const Bounds<Count> bins = plan.is_direct()
                                   ? Bounds<Count>{axes.bins(0), axes.bins(axes.rows() - 1)}
                                   : part.range.bins;
    const Bounds<double> ducy = duty_cycles(part);
    result.described.push_back({.range = part.range.number,
                                .period_min = part.range.period.min,
                                .period_max = part.range.period.max,
                                .bins_min = bins.min,
                                .bins_max = bins.max,
                                .trials = part.trials(),
                                .detrend_width = part.range.detrend_width,
                                .tsamp = plan.shape.tsamp,
                                .samples = plan.shape.samples,
                                .accels = std::ssize(result.motions) / with_first,
                                .accel_min = first.accel,
                                .accel_max = last.accel,
                                .ducy_min = ducy.min,
                                .ducy_max = ducy.max,
                                .motions = std::ssize(result.motions),
                                .jerk_min = first.jerk,
                                .jerk_max = last.jerk,
                                .orbit_min = orbits.period.min,
                                .orbit_max = orbits.period.max,
                                .orbit_size = orbits.size,
                                .method = part.range.method,
                                .spectral_index = result.spectral_index()});
  }
  return result;
}

void complete(Observation& observation, const ObserveOptions& how) {
  const SideFiles& files = how.side_files;
  const std::string name = std::filesystem::path(observation.files.front()).stem();
  for (std::optional<SeriesHeader>& header : observation.inputs) {
    if (!header) continue;
    header->observation = name;
    if (observation.settings.refine.sefd) require_bandwidth(*header);
  }
  if (how.purpose == Purpose::search) {
    if (!files.par.empty()) observation.ephemeris = without_spin(read_par_file(files.par));
    follow_source(observation, finest_bin_of(observation));
    observation.bursts = plan_burst_search(observation);
  }
  if (!files.catalogue.empty()) observation.catalogue = read_catalogue(files.catalogue);
  double tsamp = HUGE_VAL;
  const std::vector<const RangeGroup*> groups = observation.all_groups();
  for (const RangeGroup* group : groups)
    tsamp =
        std::min(tsamp, group->is_points() ? group->ranges[0].finest_bin(0) : group->shape.tsamp);
  observation.lines = interference_lines(
      observation.settings.clean, read_zap_lists(files.zap, groups.front()->duration), 0.5 / tsamp);
}

void refuse_failed(const std::map<Count, std::string>& failures) {
  throw InputError("{}{}", failures.size() > 1 ? "no file could be searched. " : "",
                   failures.empty() ? "the series is too short" : failures.begin()->second);
}

}  // namespace pleat
