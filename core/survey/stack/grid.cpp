#include "survey/stack/grid.hpp"

#include "base/parallel.hpp"
#include "survey/stack/statistic.hpp"

namespace pleat::stack {
namespace {

constexpr double kMostColumns = 1 << 30;  // in a row, with its shifts
constexpr Count kCalibratingRows = 8;
constexpr Count kCalibratingColumns = 4096;  // of each
/// Independent frequencies, under which a sheet takes the calibration of the one before.
constexpr Count kFewestFrequencies = 10;
constexpr Bounds<double> kCalibratingShares{0.5, 0.9};
/// For sifting, until the folds tell the true one.
constexpr double kSupposedDucy = 0.03;

/// An epoch at the greatest offset then drifts by at most a phase bin.
std::vector<double> spin_downs_for(const std::optional<TrialSpan>& pdot, const SearchedRange& range,
                                   double spacing, double reach) {
  if (!pdot) return {0};
  const double slow = 1 / (range.period_max * range.period_max);
  const double fast = 1 / (range.period_min * range.period_min);
  const auto [low, high] =
      std::minmax({-pdot->min * slow, -pdot->min * fast, -pdot->max * slow, -pdot->max * fast});
  const double step = pdot->step ? *pdot->step * std::sqrt(slow * fast) : 2 * spacing / reach;
  const double count = std::max(1.0, std::ceil((high - low) / step));
  if (!(count < 1e6 && std::max(-low, high) * reach / spacing < kMostColumns / 4))
    throw LimitError("that is too great a range of spin-down for these epochs; narrow --pdot");
  std::vector<double> values(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::lerp(low, high, (static_cast<double>(i) + 0.5) / count);
  return values;
}

/// All the series that have the last range of this group.
std::vector<Count> fellow_series(const Observation& observation, const ScheduledGroup& group) {
  std::vector<Count> series;
  for (const ScheduledGroup& other : observation.groups) {
    if (other.ranges.back().number == group.ranges.back().number)
      series.insert(series.end(), other.series.begin(), other.series.end());
  }
  return series;
}

}  // namespace

Grid::Grid(const Epoch& model, std::span<const SharedRange> ranges, double reach,
           std::span<const Machine> machines)
    : model_(model) {
  Count room = std::numeric_limits<Count>::max();
  Count largest_buffer = room;
  for (const Machine& machine : machines) {
    room = std::min(room, machine.ledger().left(Memory::backend) / 2);
    largest_buffer = std::min(largest_buffer, machine.backend.capacity().largest_buffer);
  }
  for (const SharedRange& shared : ranges) {
    Sheet sheet{shared.range, shared.series};
    const SearchedRange& range = sheet.range;
    sheet.first = 1 / range.period_max;
    sheet.step = shared.step();
    sheet.spin_downs =
        spin_downs_for(model.observation.settings.stack.pdot, range, sheet.step, reach);
    const double columns = std::ceil((1 / range.period_min - sheet.first) / sheet.step);
    const double bytes = columns * static_cast<double>(bytes_of<float>(sheet.rows()));
    if (columns > kMostColumns / 2 ||
        bytes > static_cast<double>(std::min(room - bytes_, largest_buffer))) {
      throw LimitError(
          "the stack's grid needs over {:.0f} MiB, and {} MiB are free for it; stack fewer DMs, "
          "periods or spin-downs at a time",
          (bytes + static_cast<double>(bytes_)) / kMebibyte,
          std::min(room, largest_buffer) / kMebibyte);
    }
    sheet.columns = static_cast<Count>(columns);
    bytes_ += static_cast<Count>(bytes);
    sheets_.push_back(std::move(sheet));
  }
  for (Sheet& sheet : sheets_) {
    for (const Machine& machine : machines)
      sheet.sums.emplace_back(machine.backend.make_bank(sheet.rows(), sheet.columns))
          ->clear(sheet.rows());
  }
}

Count Grid::most_spin_downs() const {
  Count most = 0;
  for (const Sheet& sheet : sheets_) most = std::max(most, std::ssize(sheet.spin_downs));
  return most;
}

EvidenceMap Grid::map_of(const Sheet& sheet, const Plan& plan, const Epoch& epoch) {
  EvidenceMap map{.chances = static_cast<float>(chances_in(sheet.range.bins_min))};
  for (const double spin_down : sheet.spin_downs)
    map.shifts.push_back(
        static_cast<std::int32_t>(std::lround(spin_down * epoch.offset / sheet.step)));
  const auto [least, most] = std::ranges::minmax(map.shifts);
  for (std::int32_t& shift : map.shifts) shift -= least;
  const double first = (sheet.first + least * sheet.step) * epoch.doppler();
  const double step = sheet.step * epoch.doppler();
  const Count size = sheet.columns + most - least;
  const auto column_above = [&](double frequency) {
    return static_cast<Count>(
        std::clamp(std::ceil((frequency - first) / step), 0.0, static_cast<double>(size)));
  };

  Count before = 0;  // trials of earlier ranges
  for (const RangePlan& range : plan.ranges) {
    // Each transform reaches down to the next, so that every column is covered, and only once.
    Count end = column_above(1 / range.range.period.min);
    if (range.range.method != Method::ffa) {
      // Their trials are evenly spaced, and count down from the highest.
      const bool is_fourier = range.is_fourier();
      const double spacing = is_fourier ? 1 / range.fourier.period_of(FourierTrials::step_of(0, 1))
                                        : range.points.spacing;
      const double top = is_fourier ? static_cast<double>(range.fourier.finest.end - 1)
                                    : range.points.frequency(0) / spacing;
      for (const Count begin = column_above(1 / range.range.period.max); end > begin; --end) {
        map.trials.resize(size, -1);
        const Count own = std::lrint(top - (first + static_cast<double>(end - 1) * step) / spacing);
        map.trials[end - 1] =
            static_cast<std::int32_t>(before + std::clamp<Count>(own, 0, range.trials() - 1));
      }
    }
    for (const Transform& transform : range.ffa.transforms) {
      const double highest = 1 / range.ffa.period(transform, transform.first_shift);
      const double spacing = highest - 1 / range.ffa.period(transform, transform.first_shift + 1);
      const bool is_last = &transform == &range.ffa.transforms.back();
      const double lowest = highest - (static_cast<double>(transform.trials) - 0.5) * spacing;
      const Count begin = column_above(is_last ? 1 / range.range.period.max
                                               : std::max(lowest, 1 / range.range.period.max));
      if (begin < end) map.trials.resize(size, -1);
      for (; end > begin; --end) {
        const double place = (highest - first - static_cast<double>(end - 1) * step) / spacing;
        map.trials[end - 1] = static_cast<std::int32_t>(
            before + transform.first_trial +
            std::clamp<Count>(std::lrint(place), 0, transform.trials - 1));
      }
    }
    before += range.trials();
  }
  if (static_cast<double>(before) > kMostColumns)
    throw LimitError("a stack has at most 2^30 trial periods; search longer periods or fewer bins");
  return map;
}

void Grid::turn_to(const Epoch& epoch) {
  targets_.clear();
  const Observation& observation = epoch.observation;
  for (Count index = 0; index < std::ssize(observation.groups); ++index) {
    const ScheduledGroup& group = observation.groups[index];
    const Plan plan = observation.plan_of(group);
    const std::vector<Count> series = fellow_series(observation, group);
    for (const Sheet& sheet : sheets_) {
      const auto map = std::make_shared<const EvidenceMap>(map_of(sheet, plan, epoch));
      for (Count i = 0; i < std::ssize(sheet.series) && !map->trials.empty(); ++i) {
        const Count own = epoch.nearest(series, model_.dm_of(sheet.series[i]));
        for (Count machine = 0; machine < std::ssize(sheet.sums); ++machine) {
          targets_[{machine, index, own}].push_back(
              {map, sheet.sums[machine].get(), i * std::ssize(sheet.spin_downs)});
        }
      }
    }
  }
}

std::span<const EvidenceTarget> Grid::targets(Count machine, Count group, Count series) const {
  const auto own = targets_.find({machine, group, series});
  return own != targets_.end() ? own->second : std::span<const EvidenceTarget>();
}

void Grid::take(const SearchedTrial& trial, TrialResult& result) {
  trial.searcher.add_evidence(trial.slot, trial.place, trial.found,
                              targets(trial.machine, trial.group, result.key.series));
}

void Grid::gather() {
  for (Sheet& sheet : sheets_) {
    std::vector<float> more(sheet.columns);
    for (const auto& other : std::span(sheet.sums).subspan(1)) {
      for (Count row = 0; row < sheet.rows(); ++row) {
        other->get(row, more);
        sheet.sums.front()->edit(row, false, [&](std::span<float> sums) {
          std::ranges::transform(sums, more, sums.begin(), std::plus());
        });
      }
      other->clear(sheet.rows());
    }
  }
}

void Grid::for_each_row(bool fresh, const SeriesBank::Edit& visit) {
  for (Sheet& sheet : sheets_) {
    std::vector<float> sums(sheet.columns);
    for (Count row = 0; row < sheet.rows(); ++row) {
      if (!fresh) sheet.sums.front()->get(row, sums);
      visit(sums);
      if (fresh) sheet.sums.front()->put(row, sums);
    }
  }
}

Grid::Calibration Grid::calibration_of(const Sheet& sheet, Count epochs) {
  std::vector<float> row(sheet.columns);
  std::vector<float> sampled;
  for (Count r = 0; r < sheet.rows(); r += ceil_div(sheet.rows(), kCalibratingRows)) {
    sheet.sums.front()->get(r, row);
    for (Count i = 0; i < sheet.columns; i += ceil_div(sheet.columns, kCalibratingColumns))
      sampled.push_back(row[i]);
  }
  std::ranges::sort(sampled);
  const auto [low, high] = kCalibratingShares;
  const auto at = [&](double share) -> double {
    return sampled[static_cast<std::size_t>(share * static_cast<double>(sampled.size()))];
  };
  if (!(at(high) > at(low))) return {};
  const double scale =
      (sum_at_share(high, epochs) - sum_at_share(low, epochs)) / (at(high) - at(low));
  return {sum_at_share(low, epochs) - scale * at(low), scale};
}

std::vector<SeriesPeak> Grid::peaks_in(const Sheet& sheet, Count row,
                                       const Calibration& calibration, Count epochs,
                                       double least_snr) const {
  const Count bins = sheet.range.bins_min;
  const auto least = static_cast<float>(
      (sum_for_snr(least_snr, epochs, bins) - calibration.offset) / calibration.scale);
  const Settings& settings = model_.observation.settings;
  const auto radius =
      static_cast<Count>(settings.threshold.peak_radius * static_cast<double>(bins));
  const double spin_down = sheet.spin_downs[row % std::ssize(sheet.spin_downs)];
  thread_local std::vector<float> sums;  // fresh pages would cost more than the search
  sums.resize(sheet.columns);
  sheet.sums.front()->get(row, sums);

  std::vector<SeriesPeak> peaks;
  for (Count i = 0; i < sheet.columns; ++i) {
    if (!(sums[i] > least)) continue;
    Count best = i;
    for (Count last = i; i + 1 < sheet.columns && i <= last + radius;) {
      if (sums[++i] > least) last = i;
      if (sums[i] > sums[best]) best = i;
    }
    const double frequency = sheet.first + static_cast<double>(best) * sheet.step;
    const double sum = calibration.offset + calibration.scale * sums[best];
    const Peak peak{
        .range = sheet.range.range,
        .trial = best,
        .period = 1 / frequency,
        .snr = static_cast<float>(snr_of_sum(sum, epochs, bins)),
        .width = static_cast<Count>(std::ceil(kSupposedDucy * static_cast<double>(bins))),
        .bins = bins};
    peaks.push_back({sheet.series[row / std::ssize(sheet.spin_downs)],
                     peak,
                     {accel_for_drift(0 - spin_down / frequency, 1)}});
  }
  return peaks;
}

std::vector<SeriesPeak> Grid::peaks(Count epochs, double least_snr, int threads) const {
  std::vector<SeriesPeak> all;
  Calibration calibration;
  for (const Sheet& sheet : sheets_) {
    if (sheet.columns >= kFewestFrequencies * sheet.range.bins_min)
      calibration = calibration_of(sheet, epochs);
    std::vector<std::vector<SeriesPeak>> by_row(sheet.rows());
    parallel_for(sheet.rows(), threads, [&](Count row, int) {
      by_row[row] = peaks_in(sheet, row, calibration, epochs, least_snr);
    });
    for (const std::vector<SeriesPeak>& own : by_row) all.insert(all.end(), own.begin(), own.end());
  }
  std::ranges::stable_sort(all, {}, &SeriesPeak::series);
  return all;
}

}  // namespace pleat::stack
