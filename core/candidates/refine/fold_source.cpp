#include "candidates/refine/fold_source.hpp"

#include <map>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "candidates/refine/spectra_fold.hpp"
#include "clean/series/series_filter.hpp"
#include "plan/range_groups.hpp"

namespace pleat {
namespace {

class SeriesFolds : public FoldSource {
 public:
  explicit SeriesFolds(SeriesLoader load) : load_(std::move(load)) {}

  [[nodiscard]] bool has_subbands() const override { return false; }

  [[nodiscard]] refine::FoldPlan plan(const refine::Guess& guess, const SeriesHeader& header,
                                      Count subints) const override {
    return refine::plan_fold(guess, header.shape, header.shape.samples, 0, subints, header.delays);
  }

  /// Holds as many series at once as there are threads and memory for.
  void fold(std::span<const Request> requests, const Settings& settings, int threads,
            const Use& use) override {
    std::map<Count, std::vector<Count>> by_series;
    Count series_bytes = 1;
    Count cube_bytes = 1;
    for (Count i = 0; i < std::ssize(requests); ++i) {
      by_series[requests[i].series].push_back(i);
      const Shape& shape = requests[i].plan.shape;
      const Count filter_bytes = is_filtered(settings) ? SeriesFilter::work_bytes(shape) : 0;
      const Count passes_bytes =
          settings.is_plain() ? 0 : bytes_of<float>(6 * shape.samples);  // at most
      series_bytes =
          std::max(series_bytes, bytes_of<float>(shape.samples) + filter_bytes + passes_bytes);
      cube_bytes = std::max(cube_bytes, refine::Cube::bytes(requests[i].plan, 1));
    }
    const Count budget = memory_budget(settings.machine.memory_mb, host_memory());
    const Count most = std::clamp<Count>(budget / (series_bytes + cube_bytes), 1, threads);
    const auto folders = static_cast<int>(
        std::clamp<Count>((budget - most * series_bytes) / cube_bytes, 1, threads));

    for (auto next = by_series.begin(); next != by_series.end();) {
      std::vector<Count> numbers;
      std::vector<Count> batch;
      for (; next != by_series.end() && std::ssize(numbers) < most; ++next) {
        numbers.push_back(next->first);
        batch.insert(batch.end(), next->second.begin(), next->second.end());
      }
      hold(numbers, threads);
      parallel_for(std::ssize(batch), folders, [&](Count i, int) {
        const Request& request = requests[batch[i]];
        const LoadedSeries& series = held_.at(request.series);
        const refine::FoldPlan& plan = request.plan;
        std::vector<float> restored;
        Count fitting = 0;
        for (const pulses::MendedEvent& event : series.events) {
          if (!pulses::fits(event, plan.guess, plan.shape.tsamp, plan.frame)) continue;
          ++fitting;
          if (!plan.gives_back) continue;
          if (restored.empty()) restored = series.samples;
          std::ranges::copy(event.samples, restored.begin() + event.first);
        }
        refine::Cube cube = refine::fold_series(restored.empty() ? series.samples : restored, plan);
        cube.fitting_events = fitting;
        cube.skew = series.skew;
        cube.for_dips = {series.recorded, series.level};
        cube.lines = series.lines;
        use(batch[i], cube);
      });
    }
  }

 private:
  void hold(const std::vector<Count>& numbers, int threads) {
    std::erase_if(
        held_, [&](const auto& held) { return !std::ranges::binary_search(numbers, held.first); });
    for (const Count series : numbers) held_.try_emplace(series);
    parallel_for(std::ssize(numbers), threads, [&](Count i, int) {
      if (LoadedSeries& series = held_.at(numbers[i]); series.samples.empty())
        series = load_(numbers[i]);
    });
  }

  SeriesLoader load_;
  std::map<Count, LoadedSeries> held_;  // by series
};

class SpectraFolds : public FoldSource {
 public:
  SpectraFolds(const SpectrumSource& spectra, const Cleaning& cleaning)
      : spectra_(spectra), cleaning_(cleaning) {}

  [[nodiscard]] bool has_subbands() const override { return true; }

  [[nodiscard]] refine::FoldPlan plan(const refine::Guess& guess, const SeriesHeader& header,
                                      Count subints) const override {
    return refine::plan_spectra_fold(guess, spectra_.header(), subints, header.delays);
  }

  void fold(std::span<const Request> requests, const Settings& settings, int threads,
            const Use& use) override {
    std::vector<refine::FoldPlan> plans(requests.size());
    std::ranges::transform(requests, plans.begin(), &Request::plan);
    refine::fold_spectra(spectra_, cleaning_, plans, settings, threads, use);
  }

 private:
  const SpectrumSource& spectra_;
  const Cleaning& cleaning_;
};

}  // namespace

std::unique_ptr<FoldSource> series_folds(SeriesLoader load) {
  return std::make_unique<SeriesFolds>(std::move(load));
}

std::unique_ptr<FoldSource> spectra_folds(const SpectrumSource& spectra, const Cleaning& cleaning) {
  return std::make_unique<SpectraFolds>(spectra, cleaning);
}

}  // namespace pleat
