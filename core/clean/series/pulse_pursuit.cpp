#include "clean/series/pulse_pursuit.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/likelihood.hpp"

namespace pleat {
namespace {

constexpr Count kPlacesInWidth = 8;
/// Two equal pulses match by a half, and n at random times by 1/n.
constexpr double kLeastMatch = 0.25;

}  // namespace

PulsePursuit::PulsePursuit(const Wave& data, const Wave& level, double width)
    : data_(&data),
      level_(&level),
      width_(width),
      stride_(std::max<Count>(1, std::llround(width / kPlacesInWidth))),
      fit_{data} {
  const std::vector<double> gaussian = kernel(0);
  const double whole = level.dot(level);
  for (Count place = 0; place * stride_ < data.size(); ++place) {
    const Wave& own = waves_.emplace_back(placed(gaussian, place));
    const double area = areas_.emplace_back(own.dot(level));
    norms_.push_back(std::sqrt(own.dot(own) - area * area / whole));
  }
}

bool PulsePursuit::add_pulse() {
  const auto [snr, place] = best_place(fit_.left, {0, std::ssize(waves_)});
  if (!(gain_of(snr) > cost(snr))) return false;
  chosen_.push_back(place);
  refit();
  for (Count i = 0; i < pulses(); ++i) {
    Wave with_it = fit_.left;
    with_it.add(waves_[chosen_[i]], fit_.heights[i]);
    const Interval near{std::max<Count>(chosen_[i] - kPlacesInWidth, 0),
                        std::min(chosen_[i] + kPlacesInWidth, std::ssize(waves_))};
    chosen_[i] = best_place(with_it, near).second;
  }
  refit();
  return true;
}

double PulsePursuit::cost() const {
  double sum = 0;
  for (Count i = 0; i < pulses(); ++i) sum += cost(fit_.heights[i] * norms_[chosen_[i]]);
  // A pulse that keeps step with the two before it had one width to choose from.
  std::vector<Count> times = chosen_;
  std::ranges::sort(times);
  for (Count i = 2; i < pulses(); ++i) {
    const Count misfit = stride_ * std::abs(times[i] - 2 * times[i - 1] + times[i - 2]);
    if (static_cast<double>(misfit) < width_ / 2) sum -= cost_of(places());
  }
  return sum;
}

bool PulsePursuit::repeats() const {
  Wave model = *data_;
  model.add(fit_.left, -1);
  const double least = kLeastMatch * model.dot(model);
  Wave later = model;
  while (model.dot(later) > 0) ++later.first;
  for (; 2 * later.first <= model.size(); ++later.first) {
    if (model.dot(later) > least) return true;
  }
  return false;
}

Wave PulsePursuit::left_by_finer_fit() const {
  std::vector<Wave> all{*level_};
  for (const int order : {0, 1, 2}) {
    for (const Count place : chosen_) all.push_back(placed(kernel(order), place));
  }
  return fit_waves(*data_, std::ssize(all), [&](Count i) -> const Wave& { return all[i]; }).left;
}

// The brighter a pulse is, the more times and heights can be told from its own.
double PulsePursuit::cost(double snr) const {
  return cost_of(places() * std::max(snr * snr / 4, 4.0));
}

std::vector<double> PulsePursuit::kernel(int order) const {
  const auto reach = static_cast<Count>(1.7 * width_);
  std::vector<double> values;
  for (Count i = -reach; i <= reach; ++i) {
    const double time = static_cast<double>(i) / width_;
    values.push_back(std::pow(time, order) * std::exp2(-4 * time * time));
  }
  return values;
}

Wave PulsePursuit::placed(std::span<const double> kernel, Count place) const {
  const Count start = place * stride_ - std::ssize(kernel) / 2;
  Wave own{std::max<Count>(start, 0)};
  own.values.resize(std::min(start + std::ssize(kernel), data_->size()) - own.first);
  for (Count i = 0; i < own.size(); ++i)
    own.values[i] = kernel[own.first + i - start] * level_->values[own.first + i];
  return own;
}

std::pair<double, Count> PulsePursuit::best_place(const Wave& series, Interval among) const {
  const double mean = series.dot(*level_) / level_->dot(*level_);
  std::pair<double, Count> best{0, among.begin};
  for (Count i = among.begin; i < among.end; ++i) {
    if (norms_[i] > 0)
      best = std::max(best, {(waves_[i].dot(series) - mean * areas_[i]) / norms_[i], i});
  }
  return best;
}

void PulsePursuit::refit() {
  fit_ = fit_waves(*data_, pulses() + 1, [&](Count i) -> const Wave& {
    return i < pulses() ? waves_[chosen_[i]] : *level_;
  });
}

}  // namespace pleat
