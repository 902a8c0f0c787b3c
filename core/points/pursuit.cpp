#include "points/pursuit.hpp"

#include <algorithm>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "points/aliases.hpp"

namespace pleat::points {
namespace {

constexpr std::size_t kMostSources = 8;
constexpr std::size_t kMostRivals = 3;
/// Templates have costs that err on the safe side, by this factor in noise of many windows.
constexpr double kChanceScale = 0.3;
/// Of the leader's gain, for a rival to be fitted in full.
constexpr double kRivalsShare = 0.6;
constexpr double kWidestTransit = 0.15;  // turns
/// Gain, for a factor of e in period. Of aliases that are exact, the longest is taken.
constexpr double kTieBreak = 0.1;

struct LocalNoise {
  double variance = 1;  // less its standard error
  double draws = 0;

  /// What is left of a gain. A variance that is shown may be of any size, and the draws are few.
  [[nodiscard]] double gain(double stated) const {
    return is_shown(gain_of_variance(variance, draws))
               ? draws / 2 * std::log1p(2 * stated / (variance * draws))
               : stated / variance;
  }
};

// What no model of the noise has caught, such as flickering or its aliases, gives the same shape a
// gain at the frequencies nearby.
LocalNoise local_noise(const Likelihood& data, Template model) {
  constexpr Bounds<double> kReach{6, 24};  // independent frequencies, each way
  constexpr double kLoudest = 20;          // times the median; more is a source
  const Data left = data.coarse_for(model)->without(model);
  const double frequency = model.frequency;
  const double step = 1 / data.window().filled();
  const auto reach = static_cast<int>(std::clamp(frequency / step, kReach.min, kReach.max));
  std::vector<double> squares;
  for (int i = -reach; i <= reach; ++i) {
    model.frequency = frequency + i * step;
    if (i == 0 || model.frequency < step / 2) continue;
    for (int quarter = 0; quarter < 2; ++quarter, model.shift += 0.25)
      squares.push_back(2 * left->gain_of_shape(model));
  }
  const double most = kLoudest * median_of(squares);
  double sum = 0;
  for (const double square : squares) sum += std::min(square, most);
  const auto draws = static_cast<double>(squares.size());
  return {std::max(sum / draws - std::sqrt(2 / draws), 1.0), draws};
}

/// `trials` stand beside those of its own octave.
Source judged(const Data& data, Template model, double trials) {
  const LocalNoise noise = local_noise(*data, model);
  // Chance needs no more freedom than this. The rest only describes a bright source.
  constexpr double kMostCost = 16;
  const double surplus = std::min(
      model.net_gain(), noise.gain(gain_of(model.snr)) - std::min(model.cost(), kMostCost));
  const double chance = cost_of(model.frequency * data->window().duration()) +
                        std::log(kChanceScale * trials) - surplus;
  return {std::move(model), data, noise.variance, std::min(chance, 0.0)};
}

/// One round of a pursuit.
class Contest {
 public:
  Contest(const Data& data, const Hunt& hunt, std::span<const Alias> aliases)
      : hunt_(hunt), aliases_(aliases), data_(data), window_(data->window()) {
    for (const auto& [min, max] : hunt.periods) trials_ += hunt.motions * std::log(max / min);
  }

  // Noise that was fitted with a source in it may take that for red noise or outliers. So plain
  // noise has a leader too, and each is then judged with the noise that it leaves.
  std::optional<Source> run(std::span<const Nominee> nominees, bool wants_noise) {
    std::optional<Leader> best;
    for (const Data& start : {data_->with_plain_noise(), data_}) {
      if (!start) continue;
      const Fitter fitter(start, hunt_.freedom);
      const std::optional<Template> model = lead(fitter, nominees, start == data_);
      if (!model || (best && are_one(*model, best->model) && merit(*model) < merit(best->model)))
        continue;
      if (!wants_noise && merit(*model) < kMargin / 2) continue;
      if (Leader own = with_own_noise(fitter.full(*model));
          !best || merit(own.model) > merit(best->model))
        best = std::move(own);
    }
    if (!best || (!wants_noise && merit(best->model) < kMargin / 2)) return std::nullopt;

    constexpr int kMostChanges = 5;
    std::vector<Template> rivals = rivals_of(*best);
    for (int round = 0; round < kMostChanges && !are_one(rivals.front(), best->model); ++round) {
      best = with_own_noise(rivals.front());
      rivals = rivals_of(*best);
    }
    Source source = judged(best->data, rivals.front(), trials_);
    rivals.resize(std::min(rivals.size(), kMostRivals + 1));
    source.rivals.assign(rivals.begin() + 1, rivals.end());
    return source;
  }

 private:
  struct Leader {
    Template model;
    Data data;
  };

  /// A period that was not asked for must be shown, against noise and against those that were.
  [[nodiscard]] double margin_for(const Template& model) const {
    if (hunt_.wants(model, window_)) return 0;
    return is_shown(evidence_of(model, window_), trials_) ? kMargin : HUGE_VAL;
  }
  [[nodiscard]] double merit(const Template& model) const {
    return evidence_of(model, window_) - margin_for(model);
  }

  [[nodiscard]] bool are_one(const Template& a, const Template& b) const {
    return std::abs(a.frequency - b.frequency) * window_.duration() < 0.5;
  }

  void sort(std::span<Template> models) const {
    std::ranges::stable_sort(models, std::greater(),
                             [&](const Template& own) { return evidence_of(own, window_); });
  }

  /// The two are fitted by turns.
  [[nodiscard]] Leader with_own_noise(const Template& model) const {
    constexpr int kMostTurns = 6;
    Leader own{model};
    for (int turn = 0; turn < kMostTurns; ++turn) {
      own.data = data_->with_noise_beside(own.model);
      own.data->fit(own.model);
      const double before = evidence_of(own.model, window_);
      own.model = Fitter(own.data, hunt_.freedom).full(own.model);
      if (!is_shown(evidence_of(own.model, window_) - before)) break;
    }
    return own;
  }

  /// The best. If it `checks_noise`, that is the first to stand out of the noise near it, if any
  /// does.
  std::optional<Template> lead(const Fitter& fitter, std::span<const Nominee> nominees,
                               bool checks_noise) {
    std::vector<Template> fits;
    for (const Nominee& nominee : nominees) {
      if (checks_noise || !nominee.is_whitened) fits.push_back(fitter.rough(nominee));
    }
    sort(fits);
    const std::size_t batch = nominees_for(*data_) / 4;
    std::optional<Template> best;
    double best_merit = -HUGE_VAL;
    for (std::size_t first = 0; first < fits.size(); first += batch) {
      if (best && fitter.evidence(fits[first]) < std::max(best_merit, 0.0)) break;
      const std::span own = std::span(fits).subspan(first, std::min(batch, fits.size() - first));
      for (Template& model : own) model = fitter.polished(model);
      sort(own);
      polished_.insert(polished_.end(), own.begin(), own.end());
      for (const Template& model : own) {
        if (!(merit(model) > best_merit)) continue;
        Template left = model;
        if (checks_noise && merit(model) > 0) {
          const Source source = judged(fitter.data(), model, trials_);
          left.gain /= source.is_found() ? 1 : source.variance;
        }
        if (!(merit(left) > best_merit)) continue;
        best_merit = merit(left);
        best = model;
      }
    }
    return best;
  }

  [[nodiscard]] std::vector<Template> best_aliases(const Leader& leader) const {
    std::vector<Template> all;
    const Data coarse = aliases_.empty() ? nullptr : leader.data->coarse_for(leader.model);
    for (const auto& [offset, shift] : aliases_) {
      Template moved = leader.model;
      moved.frequency += offset;
      moved.shift += shift;
      if (moved.frequency < leader.model.frequency / 2) continue;
      moved.gain = coarse->gain_of_shape(moved);
      all.push_back(std::move(moved));
    }
    sort(all);
    all.resize(std::min(all.size(), kMostRivals));
    for (Template& own : all) leader.data->fit(own);
    return all;
  }

  /// With the leader, best first. They are the templates whose gain goes when it is subtracted.
  std::vector<Template> rivals_of(const Leader& leading) {
    const auto& [leader, data] = leading;
    const Fitter fitter(data, hunt_.freedom);
    const Data rest = data->without(leader);
    std::vector<Template> all{leader};
    const auto is_new = [&](const Template& model) {
      return std::ranges::none_of(all, [&](const Template& own) { return are_one(own, model); });
    };
    const auto add = [&](const Template& start, Count most_harmonics = kMostHarmonics) {
      Template model = fitter.full(start);
      if (model.harmonics > most_harmonics) {
        if (model.pulses.empty()) return;
        model.harmonics = most_harmonics;
        model = fitter.polished(model);
      }
      if (is_new(model) && merit(model) > -HUGE_VAL) all.push_back(std::move(model));
      std::ranges::stable_sort(all, std::greater(), [&](const Template& own) {
        return own.net_gain() - margin_for(own) - kTieBreak * std::log(own.frequency);
      });
    };
    const auto near = [motion = leader.motion, width = leader.width()](double frequency) {
      return Nominee{frequency, motion, static_cast<Count>(std::max(32.0, 2 / width))};
    };
    const double least = kRivalsShare * fitter.rough(near(leader.frequency)).gain;

    std::vector<Template> starts = best_aliases(leading);
    for (Template start : polished_) {
      // Any multiple of its period fits as well, and tells nothing.
      const double multiple = std::max(std::round(leader.frequency / start.frequency), 1.0);
      if (std::abs(multiple * start.frequency - leader.frequency) * window_.duration() < 0.5)
        continue;
      data->fit(start);
      starts.push_back(std::move(start));
    }
    for (const double times : {2, 3}) {
      if (hunt_.wants({times * leader.frequency}, window_))
        starts.push_back(fitter.rough(near(times * leader.frequency)));
    }
    sort(starts);
    for (Count room = nominees_for(*data) / 6; const Template& start : starts) {
      if (room == 0 || start.gain < least || !is_new(start)) continue;
      Template left = start;
      rest->fit(left);
      if (left.gain > start.gain / 2) continue;
      --room;
      add(start);
    }
    for (const Count times : {2, 3}) {
      const Template alike = fitter.slowed(leader, times);
      if (alike.frequency * window_.duration() < 2) continue;
      // A star that turns near that period is no reason to multiply its transits'.
      const bool is_narrow = !leader.pulses.empty() && leader.width() < kWidestTransit;
      const Count harmonics = is_narrow ? alike.harmonics : kMostHarmonics;
      if (!is_shown(merit(leader) - merit(alike))) add(alike, harmonics);
      // Its turns may differ in more than height.
      const Template left = Fitter(rest, hunt_.freedom).rough(near(alike.frequency));
      if (is_new(alike) && left.gain > left.cost() + gain_of(kUnsteadiness * leader.snr))
        add(fitter.rough(near(alike.frequency)), harmonics);
    }
    return all;
  }

  const Hunt& hunt_;
  std::span<const Alias> aliases_;
  Data data_;
  Window window_;
  double trials_ = 1;
  std::vector<Template> polished_;
};

}  // namespace

bool Hunt::wants(const Template& model, const Window& window) const {
  const double slack = 0.25 / window.duration();  // Hz
  return std::ranges::any_of(periods, [&](const Bounds<double>& own) {
    return model.frequency > 1 / own.max - slack && model.frequency < 1 / own.min + slack;
  });
}

Count nominees_for(const Likelihood& data) {
  return std::clamp<Count>((1 << 16) / data.size(), 12, 48);
}

std::vector<Source> pursue(Data data, const Hunt& hunt, const Nominate& nominate) {
  std::vector<Source> sources;
  const std::vector<Alias> aliases = close_aliases(data->window());
  bool has_wanted = false;
  while (sources.size() < kMostSources) {
    std::optional<Source> best =
        Contest(data, hunt, aliases).run(nominate(*data, std::ssize(sources)), !has_wanted);
    if (!best || (has_wanted && !best->is_found())) break;
    has_wanted |= hunt.wants(best->model, data->window());
    const Source& source = sources.emplace_back(std::move(*best));
    if (!source.is_found()) break;
    data = source.data->without(source.model);
  }
  return sources;
}

void refit_together(std::span<Source> sources, const Data& data, const Freedom& freedom) {
  constexpr double kHarmless = 0.05;  // share of the noise's variance
  for (Source& source : sources) {
    double later = 0;
    for (const Source& other : sources.subspan(&source + 1 - sources.data()))
      later += other.is_found() ? other.model.snr * other.model.snr : 0;
    if (later < kHarmless * static_cast<double>(data->size())) continue;
    Data own = data;
    for (const Source& other : sources) {
      if (&other != &source && other.is_found()) own = own->without(other.model);
    }
    const Fitter fitter(own->with_noise_beside(source.model), freedom);
    source.data = fitter.data();
    source.model = fitter.full(source.model);
    source.variance = local_noise(*source.data, source.model).variance;
    for (Template& rival : source.rivals) rival = fitter.full(rival);
    std::ranges::stable_sort(source.rivals, std::greater(), &Template::net_gain);
    if (!source.rivals.empty() &&
        is_shown(source.rivals.front().net_gain() - source.model.net_gain()))
      std::swap(source.model, source.rivals.front());
  }
}

Source fit_source(const Data& data, const Freedom& freedom, std::span<const Nominee> nominees,
                  double frequencies) {
  const Fitter fitter(data, freedom);
  std::vector<Template> fits;
  for (const Nominee& nominee : nominees) fits.push_back(fitter.polished(fitter.rough(nominee)));
  Template best = fitter.full(
      std::ranges::max(fits, {}, [&](const Template& own) { return fitter.evidence(own); }));
  const Fitter again(data->with_noise_beside(best), freedom);
  best = again.full(best);
  const double in_octave = std::max(best.frequency * data->window().duration(), 1.0);
  return judged(again.data(), std::move(best), frequencies / in_octave);
}

}  // namespace pleat::points
