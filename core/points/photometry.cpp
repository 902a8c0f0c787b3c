#include <algorithm>
#include <numeric>

#include "base/maths/medians.hpp"
#include "points/likelihood.hpp"
#include "points/noise.hpp"
#include "points/robust_fit.hpp"

namespace pleat::points {
namespace {

/// In standard deviations: the most that one point counts for in a scan. A few outliers line up at
/// some period, and would fill the list of nominees.
constexpr double kMostInScan = 4;

double root_mean_square(std::span<const double> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

void clip(std::span<double> values) {
  std::vector<double> sizes(values.size());
  std::ranges::transform(values, sizes.begin(), [](double own) { return std::abs(own); });
  const double most = kMostInScan * 1.4826 * median_of(std::move(sizes));
  for (double& value : values) value = most > 0 ? std::clamp(value, -most, most) : value;
}

class Photometry final : public Likelihood {
 public:
  /// `unit` is that of the values, in the points' own. `null` is the likelihood of noise alone, if
  /// that has a model of its own.
  Photometry(const Window& window, std::vector<double> values, double unit, const Noise& noise,
             std::optional<double> null = {})
      : Likelihood(window),
        values_(std::move(values)),
        unit_(unit),
        whitener_(window.points(), noise),
        whitened_(values_),
        level_(values_.size(), 1) {
    whitener_.apply(whitened_);
    whitener_.apply(level_);
    level_squares_ = std::inner_product(level_.begin(), level_.end(), level_.begin(), 0.0);
    null_ =
        null ? *null
             : RobustFit(level_, whitened_, noise.outliers).log_likelihood + whitener_.log_scale();
  }

  void fit(Template& model) const override {
    terms_.resize(model.terms() * size());
    model.terms_at(window().phases(model), terms_);
    const RobustFit found = fit_terms();
    model.amplitudes.assign(found.amplitudes.begin(), found.amplitudes.end() - 1);
    for (double& amplitude : model.amplitudes) amplitude *= unit_;
    model.gain = found.log_likelihood - null_;

    // Of the fitted signal, less what a level would fit as well.
    double squares = 0;
    double with_level = 0;
#pragma omp simd reduction(+ : squares, with_level)
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const double signal = whitened_[i] - found.residuals[i];
      squares += signal * signal;
      with_level += signal * level_[i];
    }
    model.snr = std::sqrt(std::max(squares - with_level * with_level / level_squares_, 0.0) *
                          (1 - found.outliers) / found.variance);
  }

  [[nodiscard]] double gain_of_shape(const Template& model) const override {
    return fit_shape(model).log_likelihood - null_;
  }

  [[nodiscard]] std::vector<double> gains(const Template& model) const override {
    const RobustFit found = fit_shape(model);
    std::vector<double> all = signal(model);
    for (const double usual = median_of(all); double& own : all) own -= usual;
    whitener_.apply(all);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = found.misfit(found.residuals[i] + all[i]) - found.misfit(found.residuals[i]);
    }
    return all;
  }

  // Red noise that was fitted with a smooth source in it would hide that, so both forms are given.
  [[nodiscard]] std::vector<StoredTerms> terms(const Motion& motion) const override {
    Noise white = whitener_.noise();
    white.red = 0;
    std::vector<StoredTerms> forms{terms_under(Whitener(window().points(), white), motion)};
    if (whitener_.noise().red > 0) forms.push_back(terms_under(whitener_, motion));
    return forms;
  }

  // The template, and what the red noise beside it leaves of the rest.
  [[nodiscard]] StoredTerms shown_terms(const Template& model) const override {
    RobustFit found = fit_shape(model);
    whitener_.apply_transposed(found.residuals);
    StoredTerms own{{window().times(model.motion), signal(model), whitener_.weights()}};
    const double mean =
        std::inner_product(own.values.begin(), own.values.end(), own.weights.begin(), 0.0) /
        std::reduce(own.weights.begin(), own.weights.end());
    for (std::size_t i = 0; i < own.values.size(); ++i) {
      own.values[i] = ((own.values[i] - mean) * own.weights[i] + found.residuals[i]) /
                      std::sqrt(found.variance);
    }
    return own;
  }

  [[nodiscard]] Data without(const Template& model) const override {
    return std::make_shared<Photometry>(window(), less(model), unit_, whitener_.noise());
  }

  [[nodiscard]] Data with_noise_beside(const Template& model) const override {
    return std::make_shared<Photometry>(window(), values_, unit_,
                                        fit_noise(window().points(), less(model)), null_);
  }

  [[nodiscard]] Data with_plain_noise() const override {
    const Noise& noise = whitener_.noise();
    if (noise.red == 0 && noise.outliers == 0) return nullptr;
    return std::make_shared<Photometry>(window(), values_, unit_, Noise{noise.jitter}, null_);
  }

  // Coadds, in which the outliers have lost their weight once and for all.
  [[nodiscard]] Data coarse_for(const Template& model) const override {
    constexpr Count kFewPoints = 1024;
    if (size() <= kFewPoints) return shared_from_this();
    const Noise& noise = whitener_.noise();
    const double step =
        std::min({model.detail() / model.frequency / kStepsInDetail,
                  noise.red > 0 ? noise.time : HUGE_VAL, window().filled() / kFewPoints});
    std::vector<double> weights = whitener_.weights();
    if (noise.outliers > 0)
      std::ranges::transform(weights, fit_shape(model).weights, weights.begin(), std::multiplies());
    const auto few =
        std::make_shared<Points>(coadded(window().points().times, values_, weights, step));

    return std::make_shared<Photometry>(window().over(few), few->values, unit_,
                                        Noise{0, noise.red, noise.time});
  }

 private:
  [[nodiscard]] std::vector<double> signal(const Template& model) const {
    std::vector<double> values = model.values_at(window().phases(model));
    for (double& value : values) value /= unit_;
    return values;
  }

  [[nodiscard]] std::vector<double> less(const Template& model) const {
    std::vector<double> left = signal(model);
    std::ranges::transform(values_, left, left.begin(), std::minus());
    return left;
  }

  RobustFit fit_terms() const {
    whitener_.apply(terms_);
    terms_.insert(terms_.end(), level_.begin(), level_.end());
    RobustFit found(terms_, whitened_, whitener_.noise().outliers);
    found.log_likelihood += whitener_.log_scale();
    return found;
  }

  RobustFit fit_shape(const Template& model) const {
    terms_ = signal(model);
    return fit_terms();
  }

  [[nodiscard]] StoredTerms terms_under(const Whitener& whitener, const Motion& motion) const {
    std::vector<double> level(values_.size(), 1);
    std::vector<double> sums = values_;
    whitener.apply(level);
    whitener.apply(sums);
    sums = RobustFit(level, sums, whitener.noise().outliers).residuals;
    clip(sums);
    whitener.apply_transposed(sums);
    const std::vector<double>& weights = whitener.weights();
    const double total = std::reduce(weights.begin(), weights.end());
    const double mean = std::reduce(sums.begin(), sums.end()) / total;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] -= mean * weights[i];
    const double scale = root_mean_square(sums) / std::sqrt(total / static_cast<double>(size()));
    for (double& sum : sums) sum = scale > 0 ? sum / scale : 0;
    return {{window().times(motion), std::move(sums), weights}};
  }

  std::vector<double> values_;
  double unit_;
  Whitener whitener_;
  std::vector<double> whitened_;
  std::vector<double> level_;  // whitened
  double level_squares_ = 0;
  double null_ = 0;
  mutable std::vector<double> terms_;  // of the last fit; fresh pages would cost more than it
};

}  // namespace

Data photometric_likelihood(const Window& window) {
  const Points& points = window.points();
  std::vector<double> values = points.values;
  for (const double usual = median_of(values); double& value : values) value -= usual;
  const double unit =
      std::abs(std::ranges::max(values, {}, [](double own) { return std::abs(own); }));
  for (double& value : values) value /= unit;
  const Noise noise = fit_noise(points, values);
  return std::make_shared<Photometry>(window, std::move(values), unit, noise);
}

}  // namespace pleat::points
