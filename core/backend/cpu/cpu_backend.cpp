#include "backend/cpu/cpu_backend.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>

#include "backend/cpu/direct/direct_search.hpp"
#include "backend/cpu/ffa/ffa_search.hpp"
#include "backend/cpu/spectra/cpu_spectra.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

using cpu::Layout;

/// Threads share a series only if each gets this many seconds of it; otherwise each takes its own.
constexpr double kLeastShare = 4e-3;
/// Series in a batch for each thread, when each takes its own.
constexpr Count kSeriesPerThread = 4;

/// Measured on one AVX2 core.
double seconds_on_one_thread(const Plan& plan) {
  constexpr double kPerSample = 3e-9;
  const double per_unit = plan.is_direct() ? 4e-11 : 1e-9;
  return per_unit * static_cast<double>(plan.work()) +
         kPerSample * static_cast<double>(plan.shape.samples * std::ssize(plan.ranges));
}

struct Arrangement {
  Layout layout;
  Footprint footprint;
};

/// The ways to run a search, fastest first and smallest last.
std::vector<Arrangement> arrangements(const Plan& plan, const Usage& usage, int threads) {
  std::vector<Arrangement> list;
  const auto add = [&](const Layout& layout, Count batch) {
    if (usage.series > batch) list.push_back({layout, {.batch = batch, .slots = 2}});
    list.push_back({layout, {.batch = batch}});
  };
  if (threads > 1 && usage.series >= threads &&
      seconds_on_one_thread(plan) < kLeastShare * threads) {
    add({.workspaces = threads}, std::min(usage.series, kSeriesPerThread * threads));
  }
  add({.threads = threads}, 1);
  for (int fewer = threads; fewer >= 1; fewer -= std::max(1, fewer / 4)) {
    list.push_back({.layout = {.threads = fewer, .lean = true}});
  }
  return list;
}

Count bytes_for(const Plan& plan, const Usage& usage, const Arrangement& arrangement) {
  const Count per_series = bytes_of<float>(plan.shape.samples) + periodogram_bytes(plan, usage);
  return arrangement.footprint.slots * arrangement.footprint.batch * per_series +
         (plan.is_direct() ? cpu::direct_search_bytes(plan, arrangement.layout)
                           : cpu::ffa_search_bytes(plan, arrangement.layout));
}

/// The fastest arrangement that fits. Throws a LimitError if none does.
Arrangement arrange(const Plan& plan, const Usage& usage, int threads) {
  Ledger ledger(plan.machine.memory_mb);
  Arrangement chosen;
  for (const Arrangement& arrangement : arrangements(plan, usage, threads)) {
    chosen = arrangement;
    chosen.footprint.host_bytes = bytes_for(plan, usage, chosen);
    if (chosen.footprint.host_bytes <= ledger.left(Memory::host)) break;
  }
  ledger.lease(Memory::host, chosen.footprint.host_bytes);
  return chosen;
}

class CpuSearcher : public HostSearcher {
 public:
  CpuSearcher(const Plan& plan, Usage usage, const Arrangement& arrangement)
      : HostSearcher(plan, arrangement.footprint),
        usage_(std::move(usage)),
        length_(plan.shape.samples),
        workspaces_(arrangement.layout.workspaces),
        method_(plan.is_direct() ? cpu::make_direct_search(plan, usage_, arrangement.layout)
                                 : cpu::make_ffa_search(plan, usage_, arrangement.layout)) {}

 private:
  std::vector<SeriesResult> search(std::span<const float> samples,
                                   std::span<const SampleScale> scales) override {
    std::vector<SeriesResult> results(scales.size());
    parallel_for(std::ssize(scales), workspaces_, [&](Count series, int workspace) {
      results[series] =
          method_->search(samples.subspan(series * length_, length_), scales[series], workspace);
    });
    return results;
  }

  Usage usage_;
  Count length_;
  int workspaces_;
  std::unique_ptr<cpu::MethodSearch> method_;
};

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(std::max(1, threads)) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] std::string device() const override {
    // Highway lists the best target first.
    return fmt::format("{}, {} thread{}",
                       hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()), threads_,
                       threads_ == 1 ? "" : "s");
  }

  [[nodiscard]] Footprint footprint(const Plan& plan, const Usage& usage) const override {
    return arrange(plan, on_host(usage), threads_).footprint;
  }

  [[nodiscard]] Count least_bytes(const Plan& plan, const Usage& usage) const override {
    return bytes_for(plan, on_host(usage), arrangements(plan, usage, threads_).back());
  }

  [[nodiscard]] double estimate_seconds(const Plan& plan) const override {
    return seconds_on_one_thread(plan) / threads_;
  }

  std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) override {
    return std::make_unique<CpuSearcher>(plan, on_host(usage),
                                         arrange(plan, on_host(usage), threads_));
  }

  std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) override {
    return cpu::measure_cells(job, block);
  }

  std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                                const StoreWindow& window) override {
    return cpu::make_dedisperser(job, cleaning, window);
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads);
}

}  // namespace pleat
