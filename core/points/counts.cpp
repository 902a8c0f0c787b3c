// A template m multiplies the rate of events of weight w by 1 + w m. Its mean over the exposure is
// taken out, so the logarithm of the ratio of likelihoods is the sum of log(1 + w m).
#include <algorithm>
#include <numeric>
#include <optional>

#include "base/maths/linear_algebra.hpp"
#include "points/levels.hpp"
#include "points/likelihood.hpp"

namespace pleat::points {
namespace {

/// Each event's phase is exact, and is then rounded to these.
constexpr Count kPhaseCells = 1024;
/// Events that are spread over the turn, so that the rate stays over 0 where none was seen.
constexpr double kPriorEvents = 0.5;
constexpr double kLeastRate = 0.02;  // share of the mean, that a subtraction believes

/// The events at each phase, as so many of one weight.
struct Cells {
  double frequency = 0;
  Motion motion;
  std::vector<double> counts;
  std::vector<double> weights;
  std::vector<double> shares;  // of the exposure
};

/// The integral of 1 + m over time.
class Exposed {
 public:
  Exposed(std::span<const double> shape, double frequency) : frequency_(frequency) {
    for (const double more : shape)
      before_.push_back(before_.back() +
                        std::max(1 + more, kLeastRate) / (kPhaseCells * frequency));
  }

  [[nodiscard]] double between(double from, double to) const {
    const double turns = std::floor(to * frequency_) - std::floor(from * frequency_);
    return turns * before_.back() + within_turn(to) - within_turn(from);
  }

 private:
  [[nodiscard]] double within_turn(double time) const {
    const double cells = (time * frequency_ - std::floor(time * frequency_)) * kPhaseCells;
    const Count cell = std::min(static_cast<Count>(cells), kPhaseCells - 1);
    return std::lerp(before_[cell], before_[cell + 1], cells - static_cast<double>(cell));
  }

  double frequency_;
  std::vector<double> before_{0};  // each cell of a turn
};

class Counts final : public Likelihood {
 public:
  /// The weights are scaled so that their sum is its own variance. `null` is the likelihood of
  /// noise alone, if that has levels of its own.
  Counts(const Window& window, std::vector<double> sums, std::vector<double> squares, Levels levels,
         std::optional<double> null = {})
      : Likelihood(window),
        sums_(std::move(sums)),
        squares_(std::move(squares)),
        levels_(std::move(levels)) {
    const double scale =
        std::reduce(sums_.begin(), sums_.end()) / std::reduce(squares_.begin(), squares_.end());
    for (double& sum : sums_) sum *= scale;
    for (double& square : squares_) square *= scale * scale;
    if (levels_.factors.empty()) levels_ = levels_beside({1});

    const std::vector<double> counts = counts_by_exposure();
    const std::vector<double> expected = expected_beside({1});
    double total = 0;
    double own = -levels_.cost;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      own += counts[i] * std::log(levels_.factors[i]);
      total += expected[i] * levels_.factors[i];
    }
    const double count = std::reduce(counts.begin(), counts.end());
    own -= count * std::log(total / count);
    null_ = null.value_or(own);
    head_start_ = own - null_;
  }

  void fit(Template& model) const override {
    std::vector<double> terms(model.terms() * kPhaseCells);
    model.terms_at(middles_, terms);
    const double gain = maximise(cells_for(model), terms, model.amplitudes);
    model.gain = gain + head_start_;
    model.snr = std::sqrt(2 * std::max(gain, 0.0));
  }

  [[nodiscard]] double gain_of_shape(const Template& model) const override {
    std::vector<double> shape = model.profile(kPhaseCells);
    std::vector<double> size;
    return maximise(cells_for(model), shape, size) + head_start_;
  }

  // Each answers for the live time that is nearest to it.
  [[nodiscard]] std::vector<double> gains(const Template& model) const override {
    std::vector<double> all = modulation(model);
    const StoredTerms own = shown_terms(model);
    const std::vector<double>& times = own.times;
    const Exposed exposed(centred_shape(model), model.frequency);
    auto live = own.exposures.begin();
    for (std::size_t i = 0; i < all.size(); ++i) {
      while (live + 1 != own.exposures.end() && times[i] >= live[1].from) ++live;
      const double from =
          i > 0 && times[i - 1] >= live->from ? (times[i - 1] + times[i]) / 2 : live->from;
      const double to =
          i + 1 < all.size() && times[i + 1] <= live->to ? (times[i] + times[i + 1]) / 2 : live->to;
      const double weight = squares_[i] / sums_[i];
      all[i] = sums_[i] / weight * std::log(std::max(1 + weight * all[i], kLeastRate)) -
               live->rate * (exposed.between(from, to) - (to - from));
    }
    return all;
  }

  [[nodiscard]] std::vector<StoredTerms> terms(const Motion& motion) const override {
    StoredTerms own{{window().times(motion), sums_, {}, exposures(motion)}};
    double expected = 0;
    for (const auto& [from, to, rate] : own.exposures) expected += rate * (to - from);
    const double scale = std::reduce(sums_.begin(), sums_.end()) / expected;
    for (LiveTime& exposure : own.exposures) exposure.rate *= scale;
    return {std::move(own)};
  }

  [[nodiscard]] StoredTerms shown_terms(const Template& model) const override {
    return std::move(terms(model.motion).front());
  }

  // Events cannot be taken away, but each can count for less where there are more.
  [[nodiscard]] Data without(const Template& model) const override {
    std::vector<double> sums = sums_;
    std::vector<double> squares = squares_;
    const std::vector<double> more = modulation(model);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double rate = std::max(1 + more[i], kLeastRate);
      sums[i] /= rate;
      squares[i] /= rate * rate;
    }
    return std::make_shared<Counts>(window(), std::move(sums), std::move(squares), Levels());
  }

  [[nodiscard]] Data with_noise_beside(const Template& model) const override {
    return std::make_shared<Counts>(window(), sums_, squares_, levels_beside(model), null_);
  }

  [[nodiscard]] Data with_plain_noise() const override {
    if (levels_.cost == 0) return nullptr;
    return std::make_shared<Counts>(window(), sums_, squares_,
                                    Levels{std::vector<double>(levels_.factors.size(), 1)}, null_);
  }

  [[nodiscard]] Data coarse_for(const Template& model) const override {
    const double step = model.detail() / model.frequency / kStepsInDetail;
    if (window().filled() / step > static_cast<double>(size()) / 2) return shared_from_this();
    std::vector<double> weights(squares_.size());
    std::ranges::transform(squares_, sums_, weights.begin(), std::divides());
    const auto few =
        std::make_shared<Points>(coadded(window().points().times, weights, sums_, step));
    few->exposures = window().points().exposures;
    std::ranges::transform(few->values, few->weights, few->values.begin(), std::multiplies());
    few->values.swap(few->weights);
    return std::make_shared<Counts>(window().over(few), few->values, few->weights, levels_);
  }

 private:
  static Count cell_of(double phase) {
    return std::min(static_cast<Count>(phase * kPhaseCells), kPhaseCells - 1);
  }

  [[nodiscard]] std::vector<LiveTime> exposures(const Motion& motion) const {
    std::vector<LiveTime> all = window().exposures(motion);
    for (std::size_t i = 0; i < all.size(); ++i) all[i].rate *= levels_.factors[i];
    return all;
  }

  [[nodiscard]] std::vector<double> counts_by_exposure() const {
    const Points& points = window().points();
    std::vector<double> counts(points.exposures.size());
    for (std::size_t i = 0, own = 0; i < sums_.size(); ++i) {
      while (own + 1 < counts.size() && points.times[i] >= points.exposures[own + 1].from) ++own;
      counts[own] += sums_[i];
    }
    return counts;
  }

  /// In each live time, at one level, under a fitted template or one that has no terms.
  [[nodiscard]] std::vector<double> expected_beside(const Template& model) const {
    const Exposed exposed(centred_shape(model), model.frequency);
    std::vector<double> expected;
    for (const auto& [from, to, rate] : window().exposures(model.motion))
      expected.push_back(rate * exposed.between(from, to));
    const double scale =
        std::reduce(sums_.begin(), sums_.end()) / std::reduce(expected.begin(), expected.end());
    for (double& own : expected) own *= scale;
    return expected;
  }

  [[nodiscard]] Levels levels_beside(const Template& model) const {
    return fit_levels(counts_by_exposure(), expected_beside(model));
  }

  /// Most fits change only the shape, so the last cells are kept.
  const Cells& cells_for(const Template& model) const {
    if (cells_.frequency == model.frequency && cells_.motion == model.motion) return cells_;
    const std::vector<LiveTime> live = exposures(model.motion);
    cells_ = {model.frequency, model.motion, std::vector<double>(kPhaseCells),
              std::vector<double>(kPhaseCells),
              Fold({.exposures = live}, model.frequency, kPhaseCells).weights};
    auto& [frequency, motion, counts, weights, shares] = cells_;
    const double total = std::reduce(shares.begin(), shares.end());
    const std::vector<double> phases = window().phases(model);
    for (std::size_t i = 0; i < phases.size(); ++i) {
      counts[cell_of(phases[i])] += sums_[i];
      weights[cell_of(phases[i])] += squares_[i];
    }
    for (Count i = 0; i < kPhaseCells; ++i) {
      shares[i] /= total;
      weights[i] = counts[i] > 0 ? weights[i] / counts[i] : 1;
      counts[i] = counts[i] / weights[i] + kPriorEvents * shares[i];
    }
    return cells_;
  }

  static void centre(std::span<double> values, const Cells& cells) {
    const double mean = std::inner_product(values.begin(), values.end(), cells.shares.begin(), 0.0);
    for (double& value : values) value -= mean;
  }

  [[nodiscard]] std::vector<double> centred_shape(const Template& model) const {
    std::vector<double> shape = model.profile(kPhaseCells);
    if (model.terms() > 0) centre(shape, cells_for(model));
    return shape;
  }

  /// At each point.
  [[nodiscard]] std::vector<double> modulation(const Template& model) const {
    const std::vector<double> shape = centred_shape(model);
    std::vector<double> values = window().phases(model);
    for (double& own : values) own = shape[cell_of(own)];
    return values;
  }

  /// By Newton's method, in steps that keep every rate over 0.
  static double maximise(const Cells& cells, std::span<double> terms,
                         std::vector<double>& amplitudes) {
    constexpr int kMostSteps = 24;
    constexpr double kSettled = 0.02;  // gain
    for (std::size_t first = 0; first < terms.size(); first += kPhaseCells)
      centre(terms.subspan(first, kPhaseCells), cells);
    amplitudes.assign(terms.size() / kPhaseCells, 0);
    std::vector<double> rates(kPhaseCells, 1);
    std::vector<double> targets(kPhaseCells);
    std::vector<double> weights(kPhaseCells);
    for (int round = 0; round < kMostSteps; ++round) {
      for (Count i = 0; i < kPhaseCells; ++i) {
        targets[i] = rates[i] / cells.weights[i];
        weights[i] = cells.counts[i] / (targets[i] * targets[i]);
      }
      const LeastSquares step = least_squares(terms, targets, weights);
      double steepest = 0;  // fall of a rate, as a share of it
      double promised = 0;
      for (Count i = 0; i < kPhaseCells; ++i) {
        if (cells.counts[i] == 0) continue;
        steepest = std::max(steepest, -step.fitted[i] / targets[i]);
        promised += weights[i] * step.fitted[i] * step.fitted[i] / 2;
      }
      const double share = std::min(1.0, 0.8 / steepest);
      for (Count i = 0; i < kPhaseCells; ++i)
        rates[i] += cells.counts[i] > 0 ? share * cells.weights[i] * step.fitted[i] : 0;
      for (std::size_t i = 0; i < amplitudes.size(); ++i) amplitudes[i] += share * step.shares[i];
      if (!(promised > kSettled)) break;
    }
    double gain = 0;
    for (Count i = 0; i < kPhaseCells; ++i) gain += cells.counts[i] * std::log(rates[i]);
    return gain;
  }

  std::vector<double> sums_;
  std::vector<double> squares_;
  Levels levels_;
  double null_ = 0;
  double head_start_ = 0;  // of its own levels over those of noise alone; it is negative
  std::vector<double> middles_ = bin_middles(kPhaseCells);
  mutable Cells cells_;
};

}  // namespace

Data event_likelihood(const Window& window) {
  return std::make_shared<Counts>(window, window.points().values, window.points().weights,
                                  Levels());
}

}  // namespace pleat::points
