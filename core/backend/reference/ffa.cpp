#include "backend/reference/ffa.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/host_peaks.hpp"
#include "base/parallel.hpp"

namespace pleat::reference {
namespace {

/// round(s (part - 1) / (m - 1)), halves rounding up.
Count row_of_part(Count s, Count part, Count m) {
  return (2 * s * (part - 1) + m - 1) / (2 * (m - 1));
}

/// sum[j] = head[j] + tail[(j + shift) mod p]
void add_rotated(const double* head, const double* tail, Count shift, Count p, double* sum) {
  Count k = shift % p;
  for (Count j = 0; j < p; ++j) {
    sum[j] = head[j] + tail[k];
    if (++k == p) k = 0;
  }
}

}  // namespace

Series transform(std::span<const double> rows, Count bins) {
  const Count p = bins;
  const Count m = std::ssize(rows) / p;
  if (m == 1) return {rows.begin(), rows.begin() + p};
  const Count a = m / 2;
  const Count b = m - a;
  const Series head = transform(rows.first(a * p), p);
  const Series tail = transform(rows.subspan(a * p, b * p), p);
  Series profiles(m * p);
  for (Count s = 0; s < m; ++s) {
    const Count h = row_of_part(s, a, m);
    const Count t = row_of_part(s, b, m);
    add_rotated(&head[h * p], &tail[t * p], s - t, p, &profiles[s * p]);
  }
  return profiles;
}

Series profile(std::span<const double> rows, Count bins, Count shift) {
  const Count m = std::ssize(rows) / bins;
  if (m == 1) return {rows.begin(), rows.begin() + bins};
  const Count a = m / 2;
  const Count t = row_of_part(shift, m - a, m);
  const Series head = profile(rows.first(a * bins), bins, row_of_part(shift, a, m));
  const Series tail = profile(rows.subspan(a * bins), bins, t);
  Series sum(bins);
  add_rotated(head.data(), tail.data(), shift - t, bins, sum.data());
  return sum;
}

Series boxcar_sums(std::span<const double> profile, Count width) {
  const Count p = std::ssize(profile);
  const double mean = std::reduce(profile.begin(), profile.end()) / static_cast<double>(p);
  Series sums(p);
  double sum =
      std::reduce(profile.begin(), profile.begin() + width) - mean * static_cast<double>(width);
  for (Count j = 0; j < p; ++j) {
    sums[j] = sum;
    sum += profile[j + width < p ? j + width : j + width - p] - profile[j];
  }
  return sums;
}

Scorer::Scorer(const Stage& stage, Scale scale) : stage_(stage), scale_(scale) {
  for (Count k = 0; k < stage.samples; ++k) {
    const double edge = static_cast<double>(k) * stage.factor;
    const double u = edge - std::floor(edge);
    c_ += 2 * u * (1 - u);
  }
  c_ /= static_cast<double>(stage.samples);
}

double Scorer::snr(double sum, const Transform& transform, Count width) const {
  const double f = stage_.factor;
  const auto m = static_cast<double>(transform.rows);
  const auto p = static_cast<double>(transform.bins);
  const auto w = static_cast<double>(width);
  if (scale_ == Scale::exact) return sum / std::sqrt(m * (f * w * (p - w) / p - c_));
  const double x = static_cast<double>(stage_.samples) * (f - std::floor(f));
  const double v = x > 1 ? f - 1.0 / 3 : std::pow(std::floor(f) - 1, 2) + 2 * x * x / 3 - x + 1;
  return sum / std::sqrt(m * v * w * (p - w) / p);
}

Periodogram ffa_periodogram(const Series& prepared, const FfaTrials& trials, Scale scale,
                            int threads, const std::function<void(Count)>& progress) {
  const Count widths = std::ssize(trials.widths);
  Periodogram snr(trials.count * widths);
  auto first = trials.transforms.begin();
  for (const Stage& stage : trials.stages) {
    const Series samples = downsample(prepared, stage);
    const Scorer scorer(stage, scale);
    const auto last = std::find_if(first, trials.transforms.end(),
                                   [&](const Transform& t) { return t.stage != first->stage; });
    parallel_for(last - first, threads, [&](Count index, int) {
      const Transform& t = first[index];
      const Series profiles = transform(samples, t.bins);
      for (Count i = 0; i < t.trials; ++i) {
        const auto folded = std::span(profiles).subspan((t.first_shift + i) * t.bins, t.bins);
        for (Count w = 0; w < widths; ++w) {
          const Series sums = boxcar_sums(folded, trials.widths[w]);
          snr[(t.first_trial + i) * widths + w] = static_cast<float>(
              scorer.snr(*std::max_element(sums.begin(), sums.end()), t, trials.widths[w]));
        }
      }
      if (progress) progress(t.trials * t.bins);
    });
    first = last;
  }
  return snr;
}

Series ffa_snr_by_bin(const Series& stage_samples, const Scorer& scorer, const FfaTrials& trials,
                      Count trial, Count width) {
  const Transform& t = trials.transform_of(trial);
  Series snr =
      boxcar_sums(profile(stage_samples, t.bins, t.first_shift + trial - t.first_trial), width);
  for (double& value : snr) value = scorer.snr(value, t, width);
  return snr;
}

Periodogram floor_samples(const Periodogram& snr, const RangePlan& range) {
  const Count widths = std::ssize(range.widths());
  std::vector<float> samples;
  for (const Count trial : range.floor.trials) {
    samples.insert(samples.end(), snr.begin() + trial * widths, snr.begin() + (trial + 1) * widths);
  }
  return samples;
}

NoiseFloor fit_noise_floor(const Periodogram& snr, const Plan& plan, Count index, double skew) {
  const RangePlan& range = plan.ranges[index];
  return {range.floor, floor_samples(snr, range), std::ssize(range.widths()),
          plan.least_snrs(index, skew)};
}

std::vector<Peak> ffa_peaks(const Periodogram& snr, const Plan& plan, Count range, double skew) {
  const FfaTrials& trials = plan.ranges[range].ffa;
  const Count widths = std::ssize(trials.widths);
  const NoiseFloor floor = fit_noise_floor(snr, plan, range, skew);
  std::vector<Peak> hits;
  for (Count trial = 0; trial < trials.count; ++trial) {
    for (Count w = 0; w < widths; ++w) {
      const float value = snr[trial * widths + w];
      if (value >= floor.at(1 / trials.period(trial), w)) {
        hits.push_back(trials.peak(range, trial, w, 0, value));
      }
    }
  }
  return group_hits(std::move(hits), plan.peak_radius());
}

}  // namespace pleat::reference
