// A template m multiplies the rate of events of weight w by 1 + w m. Its mean over the exposure is
// taken out, so the logarithm of the ratio of likelihoods is the sum of log(1 + w m).
#include <algorithm>
#include <numeric>

#include "base/maths/linear_algebra.hpp"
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

class Counts final : public Likelihood {
 public:
  /// The weights are scaled so that their sum is its own variance.
  Counts(const Window& window, std::vector<double> sums, std::vector<double> squares)
      : Likelihood(window), sums_(std::move(sums)), squares_(std::move(squares)) {
    const double scale =
        std::reduce(sums_.begin(), sums_.end()) / std::reduce(squares_.begin(), squares_.end());
    for (double& sum : sums_) sum *= scale;
    for (double& square : squares_) square *= scale * scale;
  }

  void fit(Template& model) const override {
    std::vector<double> terms(model.terms() * kPhaseCells);
    model.terms_at(middles_, terms);
    model.gain = maximise(cells_for(model), terms, model.amplitudes);
    model.snr = std::sqrt(2 * std::max(model.gain, 0.0));
  }

  [[nodiscard]] double gain_of_shape(const Template& model) const override {
    std::vector<double> shape = model.profile(kPhaseCells);
    std::vector<double> size;
    return maximise(cells_for(model), shape, size);
  }

  [[nodiscard]] std::vector<double> gains(const Template& model) const override {
    std::vector<double> all = modulation(model);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const double weight = squares_[i] / sums_[i];
      all[i] = sums_[i] / weight * std::log(std::max(1 + weight * all[i], kLeastRate));
    }
    return all;
  }

  [[nodiscard]] std::vector<StoredTerms> terms(const Motion& motion) const override {
    StoredTerms own{{window().times(motion), sums_, {}, window().exposures(motion)}};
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
    return std::make_shared<Counts>(window(), std::move(sums), std::move(squares));
  }

 private:
  static Count cell_of(double phase) {
    return std::min(static_cast<Count>(phase * kPhaseCells), kPhaseCells - 1);
  }

  /// Most fits change only the shape, so the last cells are kept.
  const Cells& cells_for(const Template& model) const {
    if (cells_.frequency == model.frequency && cells_.motion == model.motion) return cells_;
    const std::vector<LiveTime> exposures = window().exposures(model.motion);
    cells_ = {model.frequency, model.motion, std::vector<double>(kPhaseCells),
              std::vector<double>(kPhaseCells),
              Fold({.exposures = exposures}, model.frequency, kPhaseCells).weights};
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

  /// At each point.
  [[nodiscard]] std::vector<double> modulation(const Template& model) const {
    std::vector<double> shape = model.profile(kPhaseCells);
    centre(shape, cells_for(model));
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
  std::vector<double> middles_ = bin_middles(kPhaseCells);
  mutable Cells cells_;
};

}  // namespace

Data event_likelihood(const Window& window) {
  return std::make_shared<Counts>(window, window.points().values, window.points().weights);
}

}  // namespace pleat::points
