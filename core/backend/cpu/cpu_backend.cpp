#include "backend/cpu/cpu_backend.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <list>

#include "backend/cpu/direct/direct_search.hpp"
#include "backend/cpu/ffa/ffa_search.hpp"
#include "backend/cpu/fourier/fourier_search.hpp"
#include "backend/cpu/ladder.hpp"
#include "backend/cpu/spectra/cpu_spectra.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "plan/plan_parts.hpp"

namespace pleat {
namespace {

using cpu::Layout;

/// Threads share a series only if each gets this many seconds of it; otherwise each takes its own.
constexpr double kLeastShare = 4e-3;
/// Series in a batch for each thread, when each takes its own.
constexpr Count kSeriesPerThread = 4;

struct MethodEntry {
  std::unique_ptr<cpu::MethodSearch> (*make)(const Plan&, const Usage&, const Layout&);
  Count (*bytes)(const Plan&, const Layout&);
  double seconds_per_unit;  // of work, measured on one AVX2 core
};

const MethodEntry& entry_of(Method method) {
  static const std::array<MethodEntry, kMethodNames.size()> entries{
      {{cpu::make_ffa_search, cpu::ffa_search_bytes, 1e-9},
       {cpu::make_direct_search, cpu::direct_search_bytes, 4e-11},
       {cpu::make_fourier_search, cpu::fourier_search_bytes, 6e-10}}};
  return entries.at(static_cast<std::size_t>(method));
}

double seconds_on_one_thread(const Plan& plan) {
  constexpr double kPerSample = 3e-9;
  constexpr double kPerTransformedSample = 1e-8;
  double seconds = kPerSample * static_cast<double>(plan.shape.samples * std::ssize(plan.ranges));
  for (const PlanPart& part : parts_of(plan)) {
    seconds += entry_of(part.method()).seconds_per_unit * static_cast<double>(part.plan().work()) +
               kPerTransformedSample *
                   static_cast<double>(part.plan().ranges.front().fourier.spectrum.size);
  }
  return seconds;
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
  const bool is_short = seconds_on_one_thread(plan) < kLeastShare * threads;
  // A series' FFT takes only one thread.
  if (threads > 1 && usage.series >= threads && (is_short || plan.ranges.front().is_fourier())) {
    add({.workspaces = threads},
        std::min(usage.series, (is_short ? kSeriesPerThread : 1) * threads));
  }
  add({.threads = threads}, 1);
  for (int fewer = threads; fewer >= 1; fewer -= std::max(1, fewer / 4)) {
    list.push_back({.layout = {.threads = fewer, .lean = true}});
  }
  return list;
}

Count bytes_for(const Plan& plan, const Usage& usage, const Arrangement& arrangement) {
  const Count per_series = bytes_of<float>(plan.shape.samples) + periodogram_bytes(plan, usage);
  Count bytes = arrangement.footprint.slots * arrangement.footprint.batch * per_series;
  for (const PlanPart& part : parts_of(plan))
    bytes += entry_of(part.method()).bytes(part.plan(), arrangement.layout);
  return bytes;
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
  CpuSearcher(const Plan& plan, const Usage& usage, const Arrangement& arrangement)
      : HostSearcher(plan, arrangement.footprint),
        length_(plan.shape.samples),
        workspaces_(arrangement.layout.workspaces) {
    for (const PlanPart& own : parts_of(plan)) {
      Part& part = parts_.emplace_back(Part{own, usage.for_share(own.share())});
      part.search = entry_of(own.method()).make(own.plan(), part.usage, arrangement.layout);
    }
  }

 private:
  struct Part {
    PlanPart of_plan;
    Usage usage;
    std::unique_ptr<cpu::MethodSearch> search;
  };

  std::vector<SeriesResult> search(std::span<const float> samples,
                                   std::span<const SampleScale> scales) override {
    std::vector<SeriesResult> results(scales.size());
    parallel_for(std::ssize(scales), workspaces_, [&](Count series, int workspace) {
      for (const Part& part : parts_) {
        part.of_plan.add_to(results[series],
                            part.search->search(samples.subspan(series * length_, length_),
                                                scales[series], workspace));
      }
    });
    return results;
  }

  Count length_;
  int workspaces_;
  std::list<Part> parts_;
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

  std::unique_ptr<BurstFinder> make_burst_finder(const OpenclSettings& /*settings*/,
                                                 Timeline* /*timeline*/) override {
    return std::make_unique<HostBurstFinder>(cpu::climb_ladder);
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
