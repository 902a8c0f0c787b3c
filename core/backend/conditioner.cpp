#include "backend/conditioner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/backend.hpp"
#include "backend/host_passes.hpp"
#include "base/maths/likelihood.hpp"
#include "base/parallel.hpp"
#include "clean/series/few_pulses.hpp"
#include "clean/series/fill_value.hpp"
#include "clean/series/mains.hpp"
#include "clean/series/repeats.hpp"
#include "clean/series/slow_source.hpp"

namespace pleat {
namespace {

/// Mending a large fault bares the smaller ones beside it.
constexpr int kMendingRounds = 5;
constexpr int kHidingRounds = 4;
constexpr Count kFewestTurns = 3;
/// Under this share of the variance, what is left between the lines is rounding and not noise.
constexpr double kLeastNoise = 1e-11;
constexpr double kLeastMissing = 0.01;  // share that makes the gaps worth following
/// Of the coadds' rate. Noise with a higher knee may not yet be white at their Nyquist frequency.
constexpr double kMostRoughKnee = 1.0 / 16;
constexpr Count kAmpleFinerPlaces = 16;

}  // namespace

struct Conditioner::Series : SeriesWork {
  Conditioned* result = nullptr;
  Condition condition;
  NoiseByScale by_scale;
  std::vector<Event> events;
  std::vector<Event> hidden;            // on the copy
  std::vector<double> unhidden_levels;  // by band, before that, as the variance of a sample
  std::array<double, Trend::kTerms - 1> slow_powers{};
  double kept = 1;  // share of the samples; `present` may be that of the copy
  std::optional<SlowSource> slow_source;
  std::optional<std::vector<SlowPower>> under_source;  // the slow noise, if a source hides it
  std::optional<NoiseFit> fit;
  std::optional<MainsFinder> mains;
  std::optional<LineFit> line_fit;
  double noise = 0;  // as in a SampleScale
  bool drifts = false;

  /// The power in a band that white noise of variance 1 gives.
  [[nodiscard]] double power_unit() const { return double{unit} * unit * present; }
};

namespace {

template <typename Series>
std::vector<Series*> those(std::span<Series* const> batch, const auto& is_wanted) {
  std::vector<Series*> chosen;
  for (Series* series : batch) {
    if (is_wanted(*series)) chosen.push_back(series);
  }
  return chosen;
}

/// Whether the coarse nodes resolve it, so that it may be part of a SlowSource.
bool is_slow(const Event& event, const ConditioningPlan& plan) {
  return event.kind != Event::Kind::run &&
         event.samples.size() >= 4 * ConditioningPlan::node_samples(plan.coarse_level);
}

/// Whether a term of a trend is more than white noise gives.
bool is_drift(double power, const NoiseByScale& noise) {
  return is_shown_in_series(power / std::pow(noise.white(), 2) / 2, Trend::kTerms);
}

/// The second time finds the faults mended and the noise white.
Conditioned after_both(Conditioned first, Conditioned second) {
  const Condition& before = first.condition.value();
  Condition& all = second.condition.value();
  all.outliers += before.outliers;
  all.runs += before.runs;
  all.steps += before.steps;
  all.knee = std::max(all.knee, before.knee);
  second.noise = std::move(first.noise);
  second.was_fit = false;
  return second;
}

/// Few series need finer coadds, which take several times the memory.
Count finer_places(Count places) {
  return std::min(places, std::max(kAmpleFinerPlaces, places / 4));
}

/// A pass takes no empty batch.
void run(SeriesPasses& passes, void (SeriesPasses::*pass)(Works), const auto& batch) {
  if (!batch.empty()) (passes.*pass)(std::vector<SeriesWork*>(batch.begin(), batch.end()));
}

}  // namespace

Conditioner::Conditioner(Backend* backend, const Conditioning& what, Count places, int threads,
                         Timeline* timeline)
    : backend_(backend),
      what_(what),
      places_(places),
      threads_(threads),
      deciders_(threads),
      timeline_(timeline) {
  if (what.is_idle()) return;
  if (const std::optional<Conditioning> rough = what.rough()) {
    finer_what_.emplace(std::exchange(what_, *rough)).may_be_rough = false;
  }
  const PassesJob job{plan_.emplace(what_), places, threads, timeline};
  // Threads that spin between two decisions would keep a device's driver from its cores.
  if (backend != nullptr && !backend->capacity().is_host) deciders_ = std::max(1, threads / 2);
  passes_ = backend != nullptr ? backend->make_passes(job) : make_host_passes(job);
}

// A device takes enough series that its trips to the host cost little.
Count Conditioner::ample_places(const Shape& shape, const Backend& backend, int threads) {
  if (backend.capacity().is_host) return threads;
  return std::clamp<Count>((Count{1} << 29) / shape.samples, 4, 128);
}

Count Conditioner::bytes(const Conditioning& what, Count places) {
  if (what.is_idle()) return 0;
  const Count each = passes_bytes(ConditioningPlan(what));
  const std::optional<Conditioning> rough = what.rough();
  return rough ? places * passes_bytes(ConditioningPlan(*rough)) + finer_places(places) * each
               : places * each;
}

std::vector<Conditioned> Conditioner::apply(SeriesBank& bank, std::span<const SampleScale> scales) {
  std::vector<Conditioned> results;
  for (const SampleScale& scale : scales) results.push_back({scale});
  std::vector<Count> rows(scales.size());
  std::iota(rows.begin(), rows.end(), 0);
  apply(bank, std::move(rows), results);
  return results;
}

void Conditioner::apply(SeriesBank& bank, std::vector<Count> rows, std::span<Conditioned> results) {
  if (!passes_ || rows.empty()) return;
  const ScopedSpan span(timeline_, "condition");
  condition(bank, rows, results);

  std::erase_if(rows, [&](Count row) { return !needs_finer(results[row]); });
  if (rows.empty()) return;
  if (!finer_)
    finer_ = std::make_unique<Conditioner>(backend_, finer_what_.value(), finer_places(places_),
                                           threads_, timeline_);
  std::vector<Conditioned> again(results.size());
  for (const Count row : rows) again[row] = {{results[row].scale.pivot, results[row].scale.gain}};
  finer_->condition(bank, rows, again);
  for (const Count row : rows)
    results[row] = after_both(std::move(results[row]), std::move(again[row]));
}

bool Conditioner::needs_finer(const Conditioned& series) const {
  return finer_what_ && ((what_.removes_mains && !series.mains.empty() && series.lines.empty()) ||
                         series.condition.value().knee > kMostRoughKnee * plan_->coadd_rate());
}

bool Conditioner::removes_hum(const Series& series) const {
  if (!what_.removes_mains || series.result->mains.empty()) return false;
  return !finer_what_ || (series.mains.value().is_resolved() &&
                          series.condition.knee <= kMostRoughKnee * plan_->coadd_rate());
}

void Conditioner::condition(SeriesBank& bank, std::span<const Count> rows,
                            std::span<Conditioned> results) {
  passes_->use(bank);
  for (Count first = 0; first < std::ssize(rows); first += places_) {
    std::vector<Series> all(std::min(places_, std::ssize(rows) - first));
    std::vector<Series*> batch;
    for (Series& series : all) {
      series.place = std::ssize(batch);
      series.row = rows[first + series.place];
      series.result = &results[series.row];
      series.pivot = series.result->scale.pivot;
      batch.push_back(&series);
    }
    survey(batch);
    if (what_.measures()) {
      drop_fill_values(batch);
      mend(batch, kMendingRounds);
    }
    if (!plan_->notches.empty()) {
      for (Series& series : all) series.notches = plan_->notches;
      remove_lines(batch);
      if (what_.measures()) survey(batch);
    }
    if (!what_.measures()) continue;
    detrend(batch);
    hide_sources(batch);
    measure_noise(batch);
    filter(batch);
    for (Series& series : all) conclude(series);
  }
}

void Conditioner::for_each(Batch batch, const std::function<void(Series&)>& decide) const {
  parallel_for(std::ssize(batch), deciders_, [&](Count index, int) { decide(*batch[index]); });
}

void Conditioner::survey(Batch batch) {
  run(*passes_, &SeriesPasses::survey, batch);
  for_each(batch, [&](Series& series) {
    series.by_scale = NoiseByScale(*plan_, series.probes);
    const BlockMean all = joined(series.coarse);
    const double white = series.by_scale.white();
    series.level = all.mean;
    series.unit = white > 1e-37 ? static_cast<float>(1 / white) : series.result->scale.gain;
    series.present = all.count / static_cast<float>(plan_->shape.samples);
    if (!series.on_copy) series.kept = series.present;
    series.trust = series.by_scale.trust(*plan_);
  });
}

void Conditioner::drop_fill_values(Batch batch) {
  const std::vector<Series*> filled = those(batch, [&](Series& series) {
    if (what_.mends) series.fill = find_fill_value(series.probed).value_or(NAN);
    return !std::isnan(series.fill);
  });
  const auto add_kept = [&](double sign) {
    for (Series* series : filled)
      series->condition.outliers +=
          std::llround(sign * series->kept * static_cast<double>(plan_->shape.samples));
  };
  add_kept(1);
  run(*passes_, &SeriesPasses::edit, filled);
  for (Series* series : filled) series->fill = NAN;
  survey(filled);
  add_kept(-1);
}

void Conditioner::find_events(Batch batch) {
  for (Series* series : batch) {
    series->limits = series->by_scale.jump_limits(*plan_);
    series->least_run = series->by_scale.least_run(*plan_);
  }
  // Where jumps are that many, they are the noise itself or a source. Coarser levels go on.
  for (std::vector<Series*> left(batch.begin(), batch.end()); !left.empty();) {
    run(*passes_, &SeriesPasses::find_jumps, left);
    left = those<Series>(left, [&](Series& series) {
      const std::vector<Count>& counts = series.jump_counts;
      if (std::reduce(counts.begin(), counts.end()) <= plan_->most_jumps) return false;
      if (const Count most = std::ranges::max_element(counts) - counts.begin(); most == 0) {
        series.least_run = 0;
      } else {
        series.limits[most - 1] = HUGE_VALF;
      }
      return true;
    });
  }
  for (Series* series : batch) series->events.clear();
  for_each(those(batch, [](const Series& series) { return !series.jumps.empty(); }),
           [&](Series& series) {
             series.events = gather_events(std::move(series.jumps), *plan_);
             // The flanks of a broad pulse give events that are too ragged to show that they
             // repeat.
             const auto is_broad = [&](const Event& event) { return is_slow(event, *plan_); };
             const Count broad = std::ranges::count_if(series.events, is_broad);
             if (broad == 0) return;
             const double variance = std::pow(series.by_scale.white(), 2);
             const auto source =
                 SlowSource::find(series.coarse, fit_trend(series.coarse, *plan_), variance);
             if (!(source && (broad >= kFewestTurns || source->is_certain())) &&
                 !noise_under_pulses(series.coarse, variance))
               return;
             for (Event& event : series.events) event.repeats |= is_broad(event);
           });
}

/// The pyramids are up to date before and after.
void Conditioner::mend(Batch batch, int rounds) {
  for (std::vector<Series*> left(batch.begin(), batch.end()); !left.empty() && rounds > 0;
       --rounds) {
    find_events(left);
    if (!what_.mends) return;
    left = those<Series>(left, [&](Series& series) {
      series.stretches = sides_of(series.events, series.by_scale, *plan_);
      return !series.stretches.empty();
    });
    run(*passes_, &SeriesPasses::average, left);
    left = those<Series>(left, [](Series& series) {
      Mending mending = mend_events(series.events, series.averages, series.by_scale);
      series.condition.outliers += mending.outliers;
      series.condition.runs += mending.runs;
      series.condition.steps += mending.steps;
      series.patches = std::move(mending.patches);
      series.trend = {};
      return !series.patches.empty();
    });
    run(*passes_, &SeriesPasses::edit, left);
    survey(left);
  }
}

/// Those in each series' notches, whether they were named or found.
void Conditioner::remove_lines(Batch batch) {
  for (Series* series : batch) {
    const double share = plan_->share_of(series->notches);
    series->gains = {};
    series->move = {};
    series->baseline_level = plan_->level_beneath(series->notches.front().begin);
    series->line_fit.emplace(std::ssize(series->notches),
                             std::llround(share * static_cast<double>(plan_->fft_size) / 2),
                             series->present * static_cast<double>(plan_->coadds));
    series->result->scale.unfiltered *=
        static_cast<float>(1 - share / static_cast<double>(plan_->factor));
  }
  for (std::vector<Series*> left(batch.begin(), batch.end()); !left.empty();) {
    run(*passes_, &SeriesPasses::fit_lines, left);
    left = those<Series>(left, [](Series& series) {
      series.move = series.line_fit.value().next(series.line_sums);
      return series.move.length > 0;
    });
    run(*passes_, &SeriesPasses::subtract_lines, left);
    std::erase_if(left, [](const Series* series) { return series->line_fit.value().is_done(); });
  }
}

void Conditioner::detrend(Batch batch) {
  for_each(batch, [&](Series& series) {
    const Trend trend = fit_trend(series.coarse, *plan_);
    series.slow_powers = trend.powers;
    series.patches.clear();
    series.trend = trend.coefficients;
    if (std::ranges::none_of(series.events, [&](const Event& event) {
          return event.repeats && !is_slow(event, *plan_);
        })) {
      const double variance = std::pow(series.by_scale.white(), 2);
      series.slow_source = SlowSource::find(series.coarse, trend, variance);
      series.under_source = series.slow_source && series.slow_source->is_certain()
                                ? series.slow_source->noise()
                                : noise_under_pulses(series.coarse, variance);
    }
  });
  const std::vector<Series*> drifting = those(batch, [&](const Series& series) {
    return (what_.whitens || what_.finds_mains) && !series.slow_source && !series.under_source &&
           is_drift(std::ranges::max(series.slow_powers), series.by_scale);
  });
  for (Series* series : drifting) series->drifts = true;
  run(*passes_, &SeriesPasses::edit, drifting);
  survey(drifting);
}

/// Hiding the peaks of pulses bares their wings, which are hidden in turn.
void Conditioner::hide_sources(Batch batch) {
  for (Series* series : batch) {
    std::erase_if(series->events, [](const Event& event) { return !event.repeats; });
    series->condition.pulses = std::ssize(series->events);
    if (!raise_noise(series->events, plan_->shape.samples)) series->events.clear();
    series->hidden = turns_between(series->events);
    series->trend = {};
  }
  std::vector<Series*> left =
      those(batch, [](const Series& series) { return !series.events.empty(); });
  for (Series* series : left) series->bands = plan_->bands;
  run(*passes_, &SeriesPasses::transform, left);

  for (Series* series : left) {
    for (const BandPower& band : series->powers)
      series->unhidden_levels.push_back(band.level / series->power_unit());
  }
  for (int round = 0; round < kHidingRounds && !left.empty(); ++round) {
    if (round > 0) find_events(left);
    left = those<Series>(left, [&](Series& series) {
      if (series.events.empty()) return false;
      series.hidden.insert(series.hidden.end(), series.events.begin(), series.events.end());
      series.patches = hide_pulses(series.hidden, plan_->shape.samples);
      series.on_copy |= !series.patches.empty();
      return !series.patches.empty();
    });
    run(*passes_, &SeriesPasses::edit, left);
    survey(left);
  }
}

void Conditioner::measure_noise(Batch batch) {
  for (Series* series : batch) {
    if (series->on_copy && !is_drift(series->slow_powers[0], series->by_scale)) {
      series->slow_powers = fit_trend(series->coarse, *plan_).powers;
    }
    series->bands = plan_->bands;
    if (!what_.finds_mains) continue;
    const std::vector<Interval>& more = series->mains.emplace(*plan_, what_.mains).question();
    series->bands.insert(series->bands.end(), more.begin(), more.end());
  }
  run(*passes_, &SeriesPasses::transform, batch);

  for_each(batch, [&](Series& series) { take_spectrum(series); });

  const auto is_asking = [](Series& series) {
    series.bands = series.mains ? series.mains->question() : std::vector<Interval>();
    return !series.bands.empty();
  };
  for (std::vector<Series*> asking; !(asking = those(batch, is_asking)).empty();) {
    run(*passes_, &SeriesPasses::measure_bands, asking);
    for (Series* series : asking) series->mains.value().answer(series->powers, series->fit.value());
  }
}

/// Sets the fit, the noise and the skew, and lets the finder of mains see its first bands.
void Conditioner::take_spectrum(Series& series) const {
  const auto coadds = static_cast<double>(plan_->coadds);
  const CoaddSums& sums = series.sums;
  std::vector<SlowPower> slow;
  slow.reserve(series.slow_powers.size());
  for (const double power : series.slow_powers)
    slow.push_back({0.5 * static_cast<double>(slow.size() + 1), power, 0.5});
  if (series.under_source) slow = *series.under_source;
  for (SlowPower& own : slow) own.power *= series.power_unit();
  // Hiding only some pulses of a steady source spreads its lines over all frequencies.
  for (std::size_t i = 0; i < series.unhidden_levels.size(); ++i) {
    float& level = series.powers[i].level;
    level = std::min(level, static_cast<float>(series.unhidden_levels[i] * series.power_unit()));
  }
  NoiseFit& fit = series.fit.emplace(*plan_, series.powers, slow);

  // The window favours the middle of the series. The bends show how the whole compares with that.
  const double variance = sums.squares / coadds / (1 - plan_->share_of(plan_->notches));
  const double of_spectrum =
      fit.white_level() * sums.bend_squares / (2 * sums.windowed_bend_squares);
  if (!fit.is_white() && series.slow_source &&
      series.slow_source->leaves_only(of_spectrum / series.power_unit())) {
    fit.make_white();
  }
  const bool is_measured =
      of_spectrum > kLeastNoise * variance && !std::isnan(series.by_scale.white());
  // The variance is the better figure, unless it shows a source or a line.
  const double scatter = std::sqrt(2 / (coadds * series.present));
  const bool is_all_noise =
      !is_measured || (fit.is_white() && variance < of_spectrum * (1 + 4 * scatter));
  series.noise = std::sqrt((is_all_noise ? variance : of_spectrum) * series.kept / series.present) /
                 series.unit;

  const double skew =
      sums.bend_cubes / coadds / 0.75 / std::pow(sums.bend_squares / coadds / 1.5, 1.5);
  if (is_shown_in_series(gain_of(skew / 6.5 * std::sqrt(coadds) * series.present)) &&
      std::isfinite(skew))
    series.condition.skew = skew / std::sqrt(coadds);

  if (!is_measured) {
    series.fit.reset();
    series.mains.reset();
    return;
  }
  if (what_.whitens) series.condition.knee = fit.knee();
  series.result->noise = fit.points(series.powers);
  if (series.mains && !series.mains->question().empty()) {
    series.mains->answer(std::span(series.powers).subspan(plan_->bands.size()), fit);
  }
}

void Conditioner::filter(Batch batch) {
  const auto is_red = [&](const Series& series) {
    return what_.whitens && series.fit && !series.fit->is_white();
  };
  for (Series* series : batch) {
    if (series->mains && !series->mains->lines().empty())
      series->result->mains = {series->mains->found()};
  }
  const auto hums = [&](const Series& series) { return removes_hum(series); };
  survey(those(batch, [&](Series& series) {
    return std::exchange(series.on_copy, false) &&
           (is_red(series) || hums(series) || series.kept < 1 - kLeastMissing);
  }));

  const std::vector<Series*> red = those(batch, is_red);
  for (Series* series : red) series->gains = series->fit.value().gains();
  run(*passes_, &SeriesPasses::whiten, red);
  for (Series* series : red) {
    series->noise *= series->unit;
    series->pivot = 0;
    series->result->scale.gain = 1;
  }
  survey(red);

  const std::vector<Series*> humming = those(batch, hums);
  for (Series* series : humming) {
    const MainsFinder& mains = series->mains.value();
    series->notches = plan_->notches_of(mains.lines());
    series->condition.mains = mains.found().nominal;
    series->condition.mains_min = mains.found().wander.min;
    series->condition.mains_max = mains.found().wander.max;
    series->result->lines = mains.lines();
  }
  remove_lines(humming);
  survey(humming);

  // Faults that the noise hid now show, as does any ringing at ends and gaps.
  const std::vector<Series*> filtered =
      those(batch, [&](const Series& series) { return is_red(series) || hums(series); });
  for (Series* series : filtered) series->noise /= std::sqrt(series->kept);
  mend(filtered, 1);
  for (Series* series : filtered) series->noise *= std::sqrt(series->kept);
}

void Conditioner::conclude(Series& series) {
  Conditioned& result = *series.result;
  series.condition.missing = 1 - series.kept;
  if (series.condition.missing > kLeastMissing) {
    result.exposure = Exposure(passes_->exposure(series), *plan_);
    series.condition.gaps = result.exposure.long_gaps();
  }
  result.condition = series.condition;
  result.was_fit = series.fit && series.fit->is_white() && !series.drifts &&
                   plan_->notches.empty() && result.mains.empty() &&
                   series.condition.outliers + series.condition.steps == 0;
  result.scale.pivot = series.pivot + series.level;
  result.scale.skew = static_cast<float>(series.condition.skew);
  if (!std::isnormal(static_cast<float>(series.noise))) return;
  // The range that the gain was for may have been that of a fill value.
  if (series.fit) result.scale.gain = std::ldexp(1.0F, -std::ilogb(series.noise) - 4);
  if (what_.whitens && series.fit) result.scale.noise = static_cast<float>(series.noise);
}

}  // namespace pleat
