#include "backend/reference/brute_force.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/reference/lost_runs.hpp"
#include "backend/subband_folding.hpp"
#include "base/parallel.hpp"
#include "timing/dispersion.hpp"

namespace pleat::reference {
namespace {

/// Calls visit(time, spectrum) for each of the spectra in turn.
template <typename Visit>
void for_each_spectrum(const SpectrumSource& source, Interval spectra, const Visit& visit) {
  const SpectraHeader& header = source.header();
  const Count piece = ceil_div(kMebibyte, header.spectrum_bytes());
  Series spectrum(header.channels());
  for (Count first = spectra.begin; first < spectra.end; first += piece) {
    const Count end = std::min(first + piece, spectra.end);
    const std::vector<float> values = read_values(source, {first, end});
    for (Count time = first; time < end; ++time) {
      std::copy_n(&values[(time - first) * header.channels()], header.channels(), spectrum.begin());
      visit(time, spectrum);
    }
  }
}

/// Welford's method. Passes over NaN.
struct Spread {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double value) {
    if (std::isnan(value)) return;
    const double change = value - mean;
    mean += change / ++count;
    squares += change * (value - mean);
  }
};

void clean_spectrum(const Cleaning& cleaning, Count time, Series& spectrum) {
  const auto clipped = [](double value) {
    return std::clamp<double>(value, -kClipSigmas, kClipSigmas);
  };
  const Count channels = std::ssize(spectrum);
  const Count first_cell = time / cleaning.block * channels;
  const double share =
      static_cast<double>(time % cleaning.block) / static_cast<double>(cleaning.block);
  Spread good;
  for (Count c = 0; c < channels; ++c) {
    const bool bad = cleaning.flagged[first_cell + c] != 0 || std::isnan(spectrum[c]);
    double value = spectrum[c] - cleaning.means[c];
    if (const Drift& drift = cleaning.drift; !drift.empty()) {
      const Count i = first_cell + c;
      value -= drift.levels[i] + share * drift.slopes[i] + share * share * drift.curves[i];
      value *= drift.weights[i];
    }
    spectrum[c] = bad ? NAN : clipped(value * cleaning.gains[c]);
    if (cleaning.zero_dm) good.add(spectrum[c]);
  }
  for (Count c = 0; c < channels; ++c) {
    const double fill = cleaning.zero_dm ? 0 : cleaning.fills[first_cell + c];
    spectrum[c] = clipped(std::isnan(spectrum[c]) ? fill : spectrum[c] - good.mean);
  }
}

/// What a component has in one row, at one sample of the store.
double value_of(const Component& own, const StoreLayout& layout, Count row, Count sample) {
  const double coadds = std::ldexp(static_cast<double>(sample - layout.delay(row, own.dm)),
                                   -static_cast<int>(own.coadd_bits));
  const Count coadd = std::clamp<Count>(static_cast<Count>(std::floor(coadds)) + own.lead, 0,
                                        std::ssize(own.values) - 1);
  const Count part = coadd >> own.part_bits;
  return own.values[coadd] *
         own.weights[part * own.subbands + layout.subband_of(row, own.subbands)];
}

/// Calls visit(time, row, channel, value) for every sample.
template <typename Visit>
void for_each_cleaned(const CleanedSpectra& spectra, const StoreLayout& layout,
                      const Visit& visit) {
  const SpectraHeader& header = spectra.source.header();
  const std::vector<Count> channels = channels_by_row(header);
  const Subtraction& subtraction = spectra.subtraction;
  Components all = subtraction.interference;
  for (const BrightSource& source : subtraction.sources)
    all.insert(all.end(), source.model.begin(), source.model.end());

  for_each_spectrum(spectra.source, {0, header.observation.shape.samples},
                    [&](Count time, Series& spectrum) {
                      const Count sample = time / spectra.store_decimation;
                      const auto holds = [&](const Interval& blank) {
                        return blank.begin <= sample && sample < blank.end;
                      };
                      if (std::ranges::any_of(subtraction.blanks, holds)) return;
                      clean_spectrum(spectra.cleaning, time, spectrum);
                      for (Count row = 0; row < layout.rows(); ++row) {
                        double value = spectrum[channels[row]];
                        if (layout.is_live(row) && sample < layout.shape().samples) {
                          for (const Component& own : all)
                            value -= value_of(own, layout, row, sample);
                        }
                        visit(time, row, channels[row], value);
                      }
                    });
}

class BruteForce : public Dedisperser {
 public:
  BruteForce(const SpectraJob& job, const Cleaning& cleaning, Count store_decimation)
      : job_(job), spectra_{job.source, cleaning, {}, store_decimation} {}

  void dedisperse(const DedispersionPlan& plan, std::span<const Count> dms,
                  SeriesBank& bank) override {
    const ScopedSpan span(job_.timeline, "dedisperse");
    parallel_for(std::ssize(dms), job_.threads, [&](Count row, int) {
      const auto delays = dispersion_delays(job_.source.header(), plan.request().dms[dms[row]]);
      const Series series = reference::dedisperse(
          spectra_, delays, plan.decimation(), plan.shape().samples, plan.request().spectral_index);
      bank.put(row, std::vector<float>(series.begin(), series.end()));
    });
  }

  void read_subbands(std::span<const SubbandSums> requests, const SubbandSink& sink) override {
    for (Count i = 0; i < std::ssize(requests); ++i) {
      const Series sums = sum_subbands(spectra_, requests[i]);
      sink(i, {requests[i].first, requests[i].coadds},
           std::vector<float>(sums.begin(), sums.end()));
    }
  }

  void fold(std::span<const SubbandFold> folds) override {
    for (const SubbandFold& own : folds) {
      read_subbands({&own.sums, 1}, [&](Count, Interval coadds, std::span<const float> rows) {
        fold_rows(coadds, rows, own.cube, job_.threads);
      });
      own.when_whole();
    }
  }

  void take_out(const Subtraction& subtraction) override { spectra_.subtraction = subtraction; }

 private:
  SpectraJob job_;
  CleanedSpectra spectra_;
};

}  // namespace

std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) {
  const Count channels = job.source.header().channels();
  const Count spectra = job.source.header().observation.shape.samples;
  std::vector<CellStatistics> cells(ceil_div(spectra, block) * channels);
  parallel_for(ceil_div(spectra, block), job.threads, [&](Count index, int) {
    std::vector<Spread> samples(channels);
    std::vector<Spread> runs(channels);
    Series run_sums(channels);
    const Interval times{index * block, std::min((index + 1) * block, spectra)};
    for_each_spectrum(job.source, times, [&](Count time, const Series& spectrum) {
      for (Count c = 0; c < channels; ++c) {
        samples[c].add(spectrum[c]);
        run_sums[c] += spectrum[c];
        if ((time + 1 - times.begin) % kRunSpectra == 0) {
          runs[c].add(std::exchange(run_sums[c], 0) / kRunSpectra);
        }
      }
    });
    for (Count c = 0; c < channels; ++c) {
      cells[index * channels + c] = {
          static_cast<float>(samples[c].count),
          samples[c].count > 0 ? static_cast<float>(samples[c].mean) : NAN,
          static_cast<float>(samples[c].squares / samples[c].count),
          static_cast<float>(runs[c].squares / runs[c].count), static_cast<float>(runs[c].count)};
    }
  });
  return cells;
}

std::vector<Count> dispersion_delays(const SpectraHeader& header, double dm) {
  const double top = *std::max_element(header.frequencies.begin(), header.frequencies.end());
  std::vector<Count> delays(header.channels());
  for (Count c = 0; c < header.channels(); ++c) {
    delays[c] = std::llround(dm * delay_per_dm(header.frequencies[c], top) /
                             header.observation.shape.tsamp);
  }
  return delays;
}

Series dedisperse(const CleanedSpectra& spectra, const std::vector<Count>& delays, Count decimation,
                  Count length, double spectral_index) {
  Series weights;
  for (const double frequency : spectra.source.header().frequencies)
    weights.push_back(std::pow(frequency, spectral_index));
  const double gain =
      1 / std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) *
                    static_cast<double>(decimation));
  const StoreLayout layout(spectra.source.header(), spectra.cleaning, spectra.store_decimation);
  Series series(length);
  for_each_cleaned(spectra, layout, [&](Count time, Count /*row*/, Count channel, double value) {
    const Count at = time - delays[channel];
    if (at >= 0 && at < length * decimation)
      series[at / decimation] += gain * weights[channel] * value;
  });
  return series;
}

Series sum_subbands(const CleanedSpectra& spectra, const SubbandSums& request) {
  const Count decimation = spectra.store_decimation;
  const StoreLayout layout(spectra.source.header(), spectra.cleaning, decimation);
  const Count coadds = request.coadds - request.first;
  Series sums(request.subbands * coadds);
  for_each_cleaned(spectra, layout, [&](Count time, Count row, Count /*channel*/, double value) {
    const Count sample = time / decimation - layout.delay(row, request.dm);
    const Count coadd = (sample >> request.coadd_bits) - request.first;
    if (coadd < 0 || coadd >= coadds) return;
    sums[layout.subband_of(row, request.subbands) * coadds + coadd] +=
        value / static_cast<double>(decimation);
  });
  return sums;
}

std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                              Count store_decimation) {
  return std::make_unique<BruteForce>(job, cleaning, store_decimation);
}

}  // namespace pleat::reference
