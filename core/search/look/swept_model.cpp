#include "search/look/swept_model.hpp"

#include <array>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/row_set.hpp"
#include "pulses/echoes.hpp"
#include "pulses/source_model.hpp"

namespace pleat {
namespace {

constexpr Count kMostSpectra = 64;      // through the observation
constexpr Count kProbePiece = 1 << 14;  // coadds that a thread takes at a time

double dot(std::span<const float> first, std::span<const float> second) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < first.size(); ++i) sum += static_cast<double>(first[i]) * second[i];
  return sum;
}

/// In coadds, at half maximum, if they are Gaussian. Pulses that jitter are narrower than their
/// mean.
double width_of(std::span<const float> pulses) {
  const double power = dot(pulses, pulses);
  return 2.355 * std::sqrt(power / (power - dot(pulses.subspan(1), pulses))) / 2;
}

class SweptFit {
 public:
  SweptFit(const Residual& residual, Count series, const PulseTrain& train, Turns turns)
      : residual_(residual),
        threads_(residual.machine().threads),
        layout_(residual.layout()),
        sums_(layout_.sums(
            train.dm, pulses::kModelSubbands,
            std::min<Count>(ceil_log2(pulses::model_factor(train, layout_.shape().tsamp) + 1) - 1,
                            kMostCoaddBits))),
        live_(layout_.live_rows(sums_.subbands)),
        lead_((layout_.delay(layout_.rows() - 1, train.dm) >> sums_.coadd_bits) + 2) {
    const pulses::Trace trace = read_trace(series);
    row_variance_ =
        std::pow(trace.white_sigma(), 2) / std::accumulate(live_.begin(), live_.end(), 0.0);
    pulses_ = (turns == Turns::alike ? pulses::model_steady_source : pulses::model_source)(
        trace, train, lead_);
    part_bits_ = ceil_log2(std::max(ceil_div(std::ssize(pulses_), kMostSpectra),
                                    static_cast<Count>(train.period / trace.tsamp)));
    parts_ = ((std::ssize(pulses_) - 1) >> part_bits_) + 1;
    make_probes(
        std::max(1.0, std::fmin(train.ducy * train.period / trace.tsamp, width_of(pulses_))));
    measure();
  }

  Components model() && {
    const std::vector<double> heights = totals(kHeight);
    const double all = std::accumulate(heights.begin(), heights.end(), 0.0);
    if (!(all > 0)) return {};
    shares_ = heights;
    for (double& share : shares_) share /= all;

    Components model;
    for (const Probe probe : {kTime, kWidth}) {
      // Less what it has in common with the pulses, which their heights account for.
      std::vector<float> shape = probes_[probe];
      add_scaled(pulses_, -dot(probes_[kHeight], shape) / dot(probes_[kHeight], pulses_), shape);
      std::vector<double> sizes = totals(probe);
      if (!keep_differences(sizes, dot(probes_[probe], probes_[probe]), dot(probes_[probe], shape)))
        continue;
      model.push_back(component(std::move(shape), sizes));
    }

    std::vector<double> spectra;
    for (Count part = 0; part < parts_; ++part) {
      const std::span probe = within(probes_[kHeight], part);
      const auto first = products_[kHeight].begin() + part * sums_.subbands;
      std::vector<double> own(first, first + sums_.subbands);
      if (!keep_differences(own, dot(probe, probe), dot(probe, within(pulses_, part))))
        std::ranges::fill(own, 0);
      std::ranges::transform(own, shares_, std::back_inserter(spectra), std::plus());
    }
    // Each channel's mean was taken off with the source in it.
    const auto mean = static_cast<float>(std::accumulate(pulses_.begin(), pulses_.end(), 0.0) /
                                         static_cast<double>(pulses_.size()));
    model.push_back(component({-mean}, shares_));
    model.push_back(component(std::move(pulses_), spectra));
    model.back().part_bits = part_bits_;
    return model;
  }

 private:
  /// Series that measure those traits of the pulses, and are deaf to drifts.
  enum Probe { kHeight, kTime, kWidth, kProbes };

  [[nodiscard]] pulses::Trace read_trace(Count series) const {
    SubbandSums whole = sums_;
    whole.subbands = 1;
    const Shape& shape = layout_.shape();
    pulses::Trace trace{{},
                        std::ldexp(shape.tsamp, static_cast<int>(sums_.coadd_bits)),
                        {shape.duration(), residual_.observation().inputs[series].value().delays}};
    residual_.sum(whole, [&](Count, Interval, std::span<const float> row) {
      trace.values.insert(trace.values.end(), row.begin(), row.end());
    });
    return trace;
  }

  /// They are 0 in the margins, where there are no data. `width` is in coadds.
  void make_probes(double width) {
    const pulses::RunningSum sums(pulses_);
    parallel_for(kProbes, threads_, [&](Count i, int) { probes_[i].resize(pulses_.size()); });
    parallel_pieces(sums_.coadds, kProbePiece, threads_, [&](Interval piece, int) {
      for (Count i = lead_ + piece.begin; i < lead_ + piece.end; ++i) {
        const auto mean = [&](double from, double to) {
          const double middle = static_cast<double>(i) + 0.5;
          return static_cast<float>(
              sums.between(middle + from * width, middle + to * width).mean());
        };
        probes_[kHeight][i] = pulses_[i] - mean(-2.5, 2.5);
        probes_[kTime][i] = mean(0, 0.6) - mean(-0.6, 0);
        probes_[kWidth][i] = mean(-0.25, 0.25) - mean(-0.8, 0.8);
      }
    });
  }

  [[nodiscard]] std::span<const float> within(std::span<const float> series, Count part) const {
    const Count first = part << part_bits_;
    return series.subspan(first, std::min(Count{1} << part_bits_, std::ssize(series) - first));
  }

  /// Term by term, so that the sums do not depend on how the coadds are handed over.
  void measure() {
    for (std::vector<double>& own : products_) own.resize(parts_ * sums_.subbands);
    residual_.sum(sums_, [&](Count, Interval coadds, std::span<const float> rows) {
      parallel_for(sums_.subbands, threads_, [&](Count f, int) {
        for (Count i = coadds.begin + lead_, end = coadds.end + lead_; i < end;) {
          const Count index = (i >> part_bits_) * sums_.subbands + f;
          std::array totals{products_[kHeight][index], products_[kTime][index],
                            products_[kWidth][index]};
          for (const Count stop = std::min(end, ((i >> part_bits_) + 1) << part_bits_); i < stop;
               ++i) {
            const double value = rows[f * coadds.size() + i - lead_ - coadds.begin];
            for (int probe = 0; probe < kProbes; ++probe)
              totals[probe] += value * probes_[probe][i];
          }
          for (int probe = 0; probe < kProbes; ++probe) products_[probe][index] = totals[probe];
        }
      });
    });
  }

  /// By sub-band.
  [[nodiscard]] std::vector<double> totals(Probe probe) const {
    std::vector<double> all(sums_.subbands);
    for (std::size_t i = 0; i < products_[probe].size(); ++i)
      all[i % all.size()] += products_[probe][i];
    return all;
  }

  /// Turns a probe's products with the sub-bands into the sizes of a series, to which its
  /// `response` is known, beyond their shares of the sum. False if noise would explain them.
  bool keep_differences(std::span<double> products, double probe_power, double response) const {
    const double all = std::accumulate(products.begin(), products.end(), 0.0);
    pulses::RunningSum::Part spread;
    for (Count f = 0; f < sums_.subbands; ++f) {
      products[f] -= shares_[f] * all;
      if (live_[f] > 0)
        spread =
            spread + pulses::RunningSum::Part{
                         std::pow(products[f], 2) / (probe_power * row_variance_ * live_[f]), 1};
    }
    if (!(shown_variance(spread.sum, spread.count) > 1 && response > 0)) return false;
    for (double& product : products) product *= (1 - 1 / spread.mean()) / response;
    return true;
  }

  /// `sizes` are of the sub-bands' sums.
  [[nodiscard]] Component component(std::vector<float> values,
                                    std::span<const double> sizes) const {
    Component own{.dm = sums_.dm,
                  .coadd_bits = sums_.coadd_bits,
                  .lead = lead_,
                  .values = std::move(values),
                  .subbands = sums_.subbands};
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double terms = std::ldexp(live_[i % live_.size()], static_cast<int>(sums_.coadd_bits));
      own.weights.push_back(terms > 0 ? static_cast<float>(sizes[i] / terms) : 0);
    }
    return own;
  }

  const Residual& residual_;
  int threads_;
  StoreLayout layout_;
  SubbandSums sums_;
  std::vector<double> live_;  // rows, by sub-band
  Count lead_;                // coadds of margin on each side
  Count part_bits_ = 0;
  Count parts_ = 0;
  double row_variance_ = 0;  // of one row's coadd
  std::vector<float> pulses_;
  std::array<std::vector<float>, kProbes> probes_;
  std::array<std::vector<double>, kProbes> products_;  // by part, then by sub-band
  std::vector<double> shares_;                         // by sub-band; they add up to 1
};

}  // namespace

Components model_in_store(const Residual& residual, Count series, const PulseTrain& train,
                          Turns turns) {
  return SweptFit(residual, series, train, turns).model();
}

}  // namespace pleat
