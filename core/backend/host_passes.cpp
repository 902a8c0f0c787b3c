#include "backend/host_passes.hpp"

#include <complex>
#include <numbers>

#include "backend/host_time_passes.hpp"
#include "base/maths/fft.hpp"
#include "base/maths/textbook_fft.hpp"

namespace pleat {
namespace {

template <typename Sums>
Sums total_of(std::span<const std::array<double, 4>> parts) {
  const auto total = [&](int field) {
    double sum = 0;
    for (const std::array<double, 4>& part : parts) sum += part[field];
    return static_cast<float>(sum);
  };
  return {total(0), total(1), total(2), total(3)};
}

/// Adds the passes that work on the spectrum.
template <typename Real, typename Fft, typename Buffer>
class HostPasses : public TimePasses<Real> {
 public:
  explicit HostPasses(const PassesJob& job)
      : TimePasses<Real>(job),
        fft_(job.plan.fft_size),
        coadds_(job.places, std::vector<Real>(job.plan.coadds)) {
    for (Count place = 0; place < job.places; ++place) buffers_.emplace_back(job.plan.fft_size);
  }

  void transform(Works works) override {
    make_coadds(works);
    const Count count = plan().coadds;
    const Count parts = ceil_div(plan().fft_size, kPassPart);
    std::vector<std::array<double, 4>> sums(buffers_.size() * parts);
    this->for_parts(works, plan().fft_size, [&](const SeriesWork& work, Interval part) {
      const std::vector<Real>& coadds = coadds_[work.place];
      const std::span<Real> values = buffers_[work.place].values();
      const double angle = std::numbers::pi / static_cast<double>(count);
      const std::complex<double> turn = std::polar(1.0, angle);
      double cosine = std::cos(angle * (static_cast<double>(part.begin) + 0.5));
      double window = std::sin(angle * (static_cast<double>(part.begin) + 0.5));
      std::array<double, 4> own{};
      for (Count j = part.begin; j < std::min(part.end, count); ++j) {
        const double coadd = coadds[j];
        const double bend =
            j > 0 && j + 1 < count ? coadd - (coadds[j - 1] + coadds[j + 1]) / 2 : 0;
        own = {own[0] + coadd * coadd, own[1] + bend * bend, own[2] + bend * bend * window * window,
               own[3] + bend * bend * bend};
        values[j] = static_cast<Real>(window * coadd);
        window = std::exchange(cosine, cosine * turn.real() - window * turn.imag()) * turn.imag() +
                 window * turn.real();
      }
      std::fill(values.begin() + std::clamp(count, part.begin, part.end), values.begin() + part.end,
                0);
      sums[work.place * parts + part.begin / kPassPart] = own;
    });
    for_works(works, [&](SeriesWork& work) {
      work.sums = total_of<CoaddSums>(std::span(sums).subspan(work.place * parts, parts));
      fft_.forward(buffers_[work.place]);
    });
    measure_bands(works);
  }

  void measure_bands(Works works) override {
    for (SeriesWork* work : works) {
      work->powers.resize(work->bands.size());
      const auto spectrum = buffers_[work->place].spectrum();
      parallel_for(std::ssize(work->bands), plan().fft_size > kPassPart ? this->threads() : 1,
                   [&](Count index, int) {
                     const Interval band = work->bands[index];
                     work->powers[index] = power_in(spectrum.subspan(band.begin, band.size()));
                   });
    }
  }

  void whiten(Works works) override {
    make_coadds(works);
    this->for_parts(works, plan().fft_size,
                    [&](const SeriesWork& work, Interval part) { frame(work, part); });
    find_removed(works);
    for_removed(
        works,
        [&](const SeriesWork& work, Count j) {
          return buffers_[work.place].values()[j < 0 ? plan().fft_size - 1 : j];
        },
        [](const SeriesWork& work, Real sample, Real removed) {
          return (sample - work.pivot - work.level) * work.unit - removed;
        });
  }

  void fit_lines(Works works) override {
    this->for_parts(works, plan().fft_size, [&](const SeriesWork& work, Interval part) {
      const std::span<Real> values = buffers_[work.place].values();
      for (Count j = part.begin; j < part.end; ++j)
        values[j] = j < plan().coadds ? residual_coadd(work, j).mean : 0;
    });
    find_removed(works);
    const Count parts = ceil_div(plan().coadds, kPassPart);
    std::vector<std::array<double, 4>> sums(buffers_.size() * parts);
    this->for_parts(works, plan().coadds, [&](const SeriesWork& work, Interval part) {
      std::array<double, 4> own{};
      for (Count j = part.begin; j < part.end; ++j) {
        const auto [residual, present] = residual_coadd(work, j);
        const double gradient = over_coadd(buffers_[work.place].values(), j);
        const double direction = work.move.length == 0 ? 0 : over_coadd(coadds_[work.place], j);
        own = {own[0] + double{residual} * residual, own[1] + residual * gradient,
               own[2] + present * gradient * gradient, own[3] + present * gradient * direction};
      }
      sums[work.place * parts + part.begin / kPassPart] = own;
    });
    for (SeriesWork* work : works)
      work->line_sums = total_of<LineSums>(std::span(sums).subspan(work->place * parts, parts));
  }

  void subtract_lines(Works works) override {
    this->for_parts(works, plan().coadds, [&](const SeriesWork& work, Interval part) {
      const std::span<const Real> gradient = buffers_[work.place].values();
      std::vector<Real>& direction = coadds_[work.place];
      for (Count j = part.begin; j < part.end; ++j)
        direction[j] =
            gradient[j] + (work.move.carried == 0 ? 0 : work.move.carried * direction[j]);
    });
    for_removed(
        works,
        [&](const SeriesWork& work, Count j) {
          return coadds_[work.place][std::clamp<Count>(j, 0, plan().coadds - 1)];
        },
        [](const SeriesWork& work, Real sample, Real removed) {
          return sample - removed * work.move.length / work.unit;
        });
  }

 private:
  using TimePasses<Real>::plan;

  void for_works(Works works, const std::function<void(SeriesWork&)>& body) const {
    parallel_for(std::ssize(works), this->threads(),
                 [&](Count index, int) { body(*works[index]); });
  }

  [[nodiscard]] Real coadd_scale(const SeriesWork& work) const {
    return work.unit / std::sqrt(static_cast<Real>(plan().factor));
  }

  void make_coadds(Works works) {
    const Count factor = plan().factor;
    this->for_parts(works, plan().coadds, [&](const SeriesWork& work, Interval part) {
      const HostPyramid<Real>& pyramid = this->pyramid_of(work);
      const std::span<const float> samples = pyramid.samples();
      const Real scale = coadd_scale(work);
      for (Count j = part.begin; j < part.end; ++j) {
        Real sum = 0;
        Count missing = factor;
        for (Count i = j * factor, end = std::min(i + factor, std::ssize(samples)); i < end; ++i) {
          if (std::isnan(samples[i])) continue;
          sum += (Real{samples[i]} - work.pivot - work.level) * scale;
          --missing;
        }
        if (missing > 0)
          sum += static_cast<Real>(missing) *
                 (pyramid.bridge((2 * j + 1) * factor, work) - work.level) * scale;
        coadds_[work.place][j] = sum;
      }
    });
  }

  [[nodiscard]] BandPower power_in(std::span<const std::complex<Real>> bins) const {
    const Real scale = 2 / static_cast<Real>(plan().coadds);
    const auto power_of = [&](const std::complex<Real>& bin) {
      return (bin.real() * bin.real() + bin.imag() * bin.imag()) * scale;
    };
    const Count probes = std::min(kBandProbes, std::ssize(bins));
    double logs = 0;
    for (Count i = 0; i < probes; ++i)
      logs += std::log(std::max<Real>(power_of(bins[i * std::ssize(bins) / probes]), 1e-30F));
    BandPower band{
        .level = static_cast<float>(std::exp(logs / static_cast<double>(probes)) / kGeometricMean)};
    for (int round = 0; round < kBandRounds; ++round) {
      const Real line = kLinePower * band.level;
      Real sum = 0;
      Real count = 0;
      Real all = 0;
      Real peak = 0;
#pragma omp simd reduction(+ : sum, count, all) reduction(max : peak)
      for (std::size_t i = 0; i < bins.size(); ++i) {
        const Real power = power_of(bins[i]);
        sum += power < line ? power : 0;
        count += power < line ? 1 : 0;
        all += power;
        peak = std::max(peak, power);
      }
      band = {static_cast<float>(sum / count / kClippedMean),
              static_cast<float>(all / static_cast<Real>(bins.size())), static_cast<float>(peak)};
    }
    return band;
  }

  /// As a coadd, but less the baseline and with nothing bridged, and the share that is present.
  [[nodiscard]] typename HostPyramid<Real>::Sum residual_coadd(const SeriesWork& work,
                                                               Count j) const {
    const HostPyramid<Real>& pyramid = this->pyramid_of(work);
    const std::span<const float> samples = pyramid.samples();
    const Count factor = plan().factor;
    const Real baseline = work.baseline_level < plan().levels()
                              ? pyramid.about(work.baseline_level, (2 * j + 1) * factor).mean
                              : work.level;
    typename HostPyramid<Real>::Sum own;
    for (Count i = j * factor, end = std::min(i + factor, std::ssize(samples)); i < end; ++i) {
      if (std::isnan(samples[i])) continue;
      own = {own.mean + (Real{samples[i]} - work.pivot - baseline), own.count + 1};
    }
    return {own.mean * coadd_scale(work), own.count / static_cast<Real>(factor)};
  }

  /// The mean over a coadd of the straight lines that join the values.
  [[nodiscard]] Real over_coadd(std::span<const Real> values, Count j) const {
    const Real sides =
        values[std::max<Count>(j - 1, 0)] + values[std::min(j + 1, plan().coadds - 1)];
    return values[j] + neighbour_weight_ * (sides - 2 * values[j]);
  }

  void frame(const SeriesWork& work, Interval part) {
    const std::vector<Real>& coadds = coadds_[work.place];
    const std::span<Real> values = buffers_[work.place].values();
    const Count count = plan().coadds;
    const Count size = plan().fft_size;
    const auto twice_the_end = [&](Count halves) {
      return 2 * (this->pyramid_of(work).bridge(halves, work) - work.level) * coadd_scale(work) *
             static_cast<Real>(plan().factor);
    };
    const Real start = twice_the_end(0);
    const Real end = twice_the_end(2 * plan().shape.samples);
    for (Count j = part.begin; j < part.end; ++j) {
      if (j < count) {
        values[j] = coadds[j];
      } else {
        const Real way =
            (static_cast<Real>(j - count) + Real{0.5}) / static_cast<Real>(size - count);
        const Real after = end - coadds[std::max<Count>(2 * count - 1 - j, 0)];
        const Real before = start - coadds[std::min(size - 1 - j, count - 1)];
        values[j] = after + (before - after) * way * way * (3 - 2 * way);
      }
    }
  }

  void find_removed(Works works) {
    for_works(works, [&](SeriesWork& work) { fft_.forward(buffers_[work.place]); });
    this->for_parts(works, plan().fft_size / 2 + 1,
                    [&](const SeriesWork& work, Interval part) { keep_removed(work, part); });
    for_works(works, [&](SeriesWork& work) { fft_.inverse(buffers_[work.place]); });
  }

  /// Leaves what is to be subtracted, raised to make up for the straight lines between the coadds.
  void keep_removed(const SeriesWork& work, Interval part) {
    const auto spectrum = buffers_[work.place].spectrum();
    const auto size = static_cast<Real>(plan().fft_size);
    const Real neighbours = 2 * neighbour_weight_;
    auto notch = work.notches.begin();
    for (Count k = part.begin; k < part.end; ++k) {
      while (notch != work.notches.end() && notch->end <= k) ++notch;
      Real removed = notch != work.notches.end() && notch->begin <= k ? 1 : 0;
      if (!work.gains.logs.empty()) removed = 1 - work.gains.at(static_cast<Real>(k));
      if (neighbours > 0 && removed != 0)
        removed /=
            1 -
            neighbours * (1 - std::cos(2 * std::numbers::pi_v<Real> * static_cast<Real>(k) / size));
      spectrum[k] *= removed / size;
    }
  }

  /// Sets each sample to edit(work, sample, removed), where straight lines join at(work, coadd).
  void for_removed(Works works, const auto& at, const auto& edit) {
    const Count factor = plan().factor;
    const Real per_sample = 1 / std::sqrt(static_cast<Real>(factor));
    const Real per_half = 1 / static_cast<Real>(2 * factor);
    this->for_parts(works, plan().coadds, [&](const SeriesWork& work, Interval part) {
      const std::span<float> samples = this->row_of(work);
      for (Count j = part.begin; j < part.end; ++j) {
        const Real own = at(work, j);
        const Real rise_before = own - at(work, j - 1);
        const Real rise_after = at(work, j + 1) - own;
        for (Count i = j * factor, end = std::min(i + factor, std::ssize(samples)); i < end; ++i) {
          const Real offset = static_cast<Real>(2 * i + 1 - (2 * j + 1) * factor) * per_half;
          const Real removed = own + offset * (offset < 0 ? rise_before : rise_after);
          samples[i] = static_cast<float>(edit(work, samples[i], removed * per_sample));
        }
      }
    });
  }

  Real neighbour_weight_ = static_cast<Real>(plan().neighbour_weight());
  Fft fft_;
  std::vector<std::vector<Real>> coadds_;  // or the direction of a fit of lines
  std::vector<Buffer> buffers_;
};

}  // namespace

std::unique_ptr<SeriesPasses> make_host_passes(const PassesJob& job) {
  return std::make_unique<HostPasses<float, RealFft, FftBuffer>>(job);
}

std::unique_ptr<SeriesPasses> make_exact_passes(const PassesJob& job) {
  return std::make_unique<HostPasses<double, TextbookFft, TextbookFft::Buffer>>(job);
}

}  // namespace pleat
