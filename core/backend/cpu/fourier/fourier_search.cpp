#include "backend/cpu/fourier/fourier_search.hpp"

#include <algorithm>

#include "backend/cpu/fourier/harmonic_screen.hpp"
#include "backend/cpu/fourier/polisher.hpp"
#include "backend/cpu/prepared_series.hpp"
#include "base/parallel.hpp"

namespace pleat::cpu {
namespace {

constexpr Count kBinsInPiece = 1 << 18;
constexpr Count kMostTrialsInPiece = 4096;

Precision screen_precision(const Plan& plan) {
  return plan.machine.cpu.precision.value_or(Precision::half);
}

class FourierSearch : public MethodSearch {
 public:
  FourierSearch(const Plan& plan, const Usage& usage, const Layout& layout)
      : plan_(plan),
        usage_(usage),
        threads_(layout.threads),
        shape_(plan.ranges.front().fourier.spectrum),
        fft_(shape_.size) {
    for (const RangePlan& range : plan.ranges) {
      Tables& own = tables_.emplace_back(Tables{Polisher(range.fourier)});
      for (int level = 0; level < range.fourier.levels(); ++level)
        own.levels.emplace_back(range.fourier, level);
      for (Count i = 0; i < std::ssize(range.floor.trials); ++i)
        own.samples.emplace_back(range.floor.trials[i], i);
      std::ranges::sort(own.samples, std::greater());
    }
    for (int i = 0; i < layout.workspaces; ++i) {
      Workspace& space = workspaces_.emplace_back(
          Workspace{PreparedSeries(plan, threads_), FftBuffer(shape_.size),
                    ScreenedSpectrum(spectrum_reach(plan), screen_precision(plan)),
                    Scratch<float>(threads_ * kThreadFloats)});
      for (const RangePlan& range : plan.ranges) space.cells.emplace_back(range.fourier);
    }
  }

  static constexpr Count kThreadFloats = kScreenScratch + kMostTrialsInPiece;

  SeriesResult search(std::span<const float> samples, const SampleScale& scale,
                      int workspace) override {
    Workspace& space = workspaces_[workspace];
    if (!transform(samples, scale, space)) return {.flat = true};
    SeriesResult result{.precision = screen_precision(plan_)};
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      screen(range, space, result);
      std::ranges::copy(polish(range, space, result.floor_samples.back(), scale.skew),
                        std::back_inserter(result.peaks));
    }
    return result;
  }

 private:
  struct Tables {
    Polisher polisher;
    std::vector<ScreenLevel> levels;
    std::vector<std::pair<Count, Count>> samples;  // the floor's rows and numbers, by frequency
  };

  struct Workspace {
    PreparedSeries series;
    FftBuffer buffer;
    ScreenedSpectrum screened;
    Scratch<float> scratch;
    std::vector<ScreenCells> cells;  // by range
  };

  /// False if the series is flat.
  bool transform(std::span<const float> samples, const SampleScale& scale, Workspace& space) const {
    const ScopedSpan span(usage_.timeline, "transform");
    if (!space.series.measure(samples, scale, plan_.ranges.front().detrend)) return false;
    const std::span values = space.buffer.values();
    const double gain = std::sqrt(2 / static_cast<double>(shape_.coadds * shape_.factor));
    space.series.downsample(
        {.factor = static_cast<double>(shape_.factor), .samples = shape_.coadds}, values.data(),
        gain);
    const auto middle = values.begin() + shape_.middle();
    const auto last_half = std::copy_backward(values.begin(), middle, values.end());
    std::fill(std::shift_left(values.begin(), values.begin() + shape_.coadds, shape_.middle()),
              last_half, 0.0F);
    fft_.forward(space.buffer);
    space.screened.fill(space.buffer.spectrum().first(shape_.size / 2), threads_);
    return true;
  }

  void screen(Count range, Workspace& space, SeriesResult& result) const {
    const ScopedSpan span(usage_.timeline, "fold and screen");
    const FourierTrials& trials = plan_.ranges[range].fourier;
    const auto& samples = tables_[range].samples;
    const std::vector<Count> first = first_trials(trials);
    std::vector<float> all(usage_.periodograms ? first.back() : 0);
    Periodogram& sampled = result.floor_samples.emplace_back(samples.size() * trials.levels());
    const auto limit = static_cast<float>(kScreenShare * trials.snr_min);
    space.cells[range].clear();

    for (const ScreenLevel& level : tables_[range].levels) {
      const Interval own = trials.trials_at(level.level);
      const auto trial_of = [&](const auto& sample) {
        return trials.trial_at(level.level, sample.first);
      };
      const Count size = std::min(kBinsInPiece / (2 * level.points), kMostTrialsInPiece);
      parallel_pieces(own.size(), size, threads_, [&](Interval part, int thread) {
        const Interval piece{own.begin + part.begin, own.begin + part.end};
        float* scratch = space.scratch.data() + thread * kThreadFloats;
        float* snrs = scratch + kScreenScratch;
        screen_trials(space.screened, level, piece, scratch, snrs);
        for (Count i = 0; i < piece.size(); ++i) {
          if (snrs[i] >= limit) space.cells[range].enter(level.level, piece.begin + i, snrs[i]);
        }
        for (auto sample = std::ranges::lower_bound(samples, piece.begin, {}, trial_of);
             sample != samples.end() && trial_of(*sample) < piece.end; ++sample) {
          sampled[sample->second * trials.levels() + level.level] =
              snrs[trial_of(*sample) - piece.begin];
        }
        if (!all.empty()) std::copy_n(snrs, piece.size(), &all[first[level.level] + part.begin]);
      });
    }
    if (usage_.periodograms) result.periodograms.push_back(fourier_periodogram(trials, all));
    if (usage_.progress)
      usage_.progress(static_cast<double>(trials.folded_bins()) / static_cast<double>(work_));
  }

  std::vector<Peak> polish(Count range, Workspace& space, std::span<const float> floor_samples,
                           double skew) const {
    const ScopedSpan span(usage_.timeline, "polish");
    const FourierTrials& trials = plan_.ranges[range].fourier;
    const Polisher& polisher = tables_[range].polisher;
    const Polisher::Amplitudes amplitudes = space.buffer.spectrum();
    if (const std::optional<FourierPoint>& point = trials.pinned) {
      return {trials.peak(range, *point,
                          static_cast<float>(polisher.score(amplitudes, {trials, *point})[0]))};
    }
    const std::vector<Nominee> nominees = space.cells[range].nominees();
    std::vector<Peak> peaks(nominees.size());
    parallel_for(std::ssize(nominees), threads_, [&](Count i, int) {
      const Polished own = polisher.polish(amplitudes, nominees[i]);
      peaks[i] = trials.peak(range, own.point, static_cast<float>(own.snr));
    });
    return fourier_peaks(plan_, range, std::move(peaks), floor_samples, skew);
  }

  const Plan& plan_;
  const Usage& usage_;
  int threads_;
  Count work_ = plan_.work();
  SpectrumShape shape_;
  RealFft fft_;
  std::vector<Tables> tables_;  // by range
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<MethodSearch> make_fourier_search(const Plan& plan, const Usage& usage,
                                                  const Layout& layout) {
  return std::make_unique<FourierSearch>(plan, usage, layout);
}

Count fourier_search_bytes(const Plan& plan, const Layout& layout) {
  const Count spectrum = bytes_of<float>(plan.ranges.front().fourier.spectrum.size);
  Count bytes = PreparedSeries::bytes(plan, layout.threads) + spectrum +
                ScreenedSpectrum::bytes(spectrum_reach(plan), screen_precision(plan)) +
                bytes_of<float>(layout.threads * FourierSearch::kThreadFloats);
  for (const RangePlan& range : plan.ranges)
    bytes += bytes_of<std::uint32_t>(range.fourier.cells().size());
  // FFTW's factors take as much as a spectrum.
  return layout.workspaces * bytes + spectrum;
}

}  // namespace pleat::cpu
