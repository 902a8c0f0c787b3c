#include "pipeline/search.hpp"

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>
#include <set>

#include "model/log.hpp"
#include "model/parallel.hpp"
#include "sift/grouping.hpp"

namespace pleat {
namespace {

/// A batch that has been read. A file that failed keeps its place, filled with zeros.
struct ReadBatch {
  std::vector<SampleScale> scales;
  std::vector<std::string> failures;  // empty for those that were read
};

class ObservationSearch {
 public:
  ObservationSearch(const SearchJob& job, Backend& backend) : job_(job), backend_(backend) {}

  Findings run() && {
    for (const auto& [shape, members] : open_inputs()) search_alike(members);
    if (std::none_of(findings_.inputs.begin(), findings_.inputs.end(),
                     [](const auto& input) { return input.has_value(); })) {
      throw InputError("{}{}", failures_.size() > 1 ? "no file could be searched. " : "",
                       failures_.begin()->second);
    }
    for (const auto& [series, reason] : failures_) {
      findings_.skipped.push_back({job_.files[series], reason});
    }
    const auto by_series = [](const auto& a, const auto& b) { return a.series < b.series; };
    std::stable_sort(findings_.ranges.begin(), findings_.ranges.end(), by_series);
    std::stable_sort(findings_.peaks.begin(), findings_.peaks.end(), by_series);
    std::stable_sort(findings_.hits.begin(), findings_.hits.end(), by_series);
    const ScopedSpan span(job_.timeline, "sift");
    findings_.candidates = group_peaks(findings_, job_.settings.sift);
    return std::move(findings_);
  }

 private:
  /// Series of one shape share a plan.
  std::map<Shape, std::vector<Count>> open_inputs() {
    const ScopedSpan span(job_.timeline, "read headers");
    std::map<Shape, std::vector<Count>> by_shape;
    std::set<std::filesystem::path> data_files;
    findings_.inputs.resize(job_.files.size());
    for (Count series = 0; series < std::ssize(job_.files); ++series) {
      try {
        SeriesHeader header = open_for_reading(job_.files[series], job_.input);
        if (!data_files.insert(std::filesystem::weakly_canonical(header.data_path)).second) {
          log::info("{} names a series that is already listed", header.path);
          continue;
        }
        by_shape[header.shape].push_back(series);
        total_samples_ += static_cast<double>(header.shape.samples);
        findings_.inputs[series] = std::move(header);
      } catch (const InputError& error) {
        skip(series, error.what());
      }
    }
    return by_shape;
  }

  void skip(Count series, const std::string& reason) {
    if (job_.files.size() > 1) log::warning("skipped: {}", reason);
    failures_.emplace(series, reason);
    findings_.inputs[series].reset();
  }

  void search_alike(const std::vector<Count>& members) {
    const Shape shape = findings_.header(members.front()).shape;
    const double weight = static_cast<double>(shape.samples) / total_samples_;
    Usage usage{.series = std::ssize(members),
                .periodograms = static_cast<bool>(job_.periodogram),
                .timeline = job_.timeline};
    if (job_.progress) {
      usage.progress = [this, weight](double series) {
        const std::scoped_lock lock(progress_mutex_);
        job_.progress(done_ += series * weight);
      };
    }

    Plan plan;
    std::unique_ptr<Searcher> searcher;
    try {
      {
        const ScopedSpan span(job_.timeline, "plan");
        plan = make_plan(job_.settings, shape);
      }
      for (const std::string& warning : plan.warnings) {
        if (warned_.insert(warning).second) {
          log::warning("{}: {}", job_.files[members.front()], warning);
        }
      }
      searcher = backend_.prepare(plan, usage);
    } catch (const InputError& error) {
      for (const Count series : members) {
        skip(series, fmt::format("{}: {}", job_.files[series], error.what()));
      }
      return;
    }
    naming_file(job_.files[members.front()], [&] { stream(plan, *searcher, members); });
  }

  /// Keeps every slot busy: while one batch is searched, the next is uploaded and a third is read.
  void stream(const Plan& plan, Searcher& searcher, std::span<const Count> members) {
    const Footprint footprint = searcher.footprint();
    const Count slots = footprint.slots;
    const Count batches = ceil_div(std::ssize(members), footprint.batch);
    const auto members_of = [&](Count batch) {
      const Count first = batch * footprint.batch;
      return members.subspan(first, std::min(footprint.batch, std::ssize(members) - first));
    };
    std::vector<std::future<ReadBatch>> reads(slots);
    std::vector<ReadBatch> launched(slots);
    const auto start_reading = [&](Count batch) {
      if (batch >= batches) return;
      reads[batch % slots] = std::async(std::launch::async, &ObservationSearch::read, this,
                                        members_of(batch), searcher.samples(batch % slots));
    };

    for (Count batch = 0; batch < slots; ++batch) start_reading(batch);
    const Count lag = slots > 1 ? 1 : 0;
    for (Count batch = 0; batch < batches + lag; ++batch) {
      if (const Count slot = batch % slots; batch < batches) {
        launched[slot] = reads[slot].get();
        searcher.upload(slot, launched[slot].scales);
        searcher.launch(slot);
      }
      if (const Count oldest = batch - lag; oldest >= 0) {
        std::vector<SeriesResult> results = searcher.collect(oldest % slots);
        start_reading(oldest + slots);
        for (Count i = 0; i < std::ssize(results); ++i) {
          keep(plan, members_of(oldest)[i], launched[oldest % slots].failures[i], results[i]);
        }
      }
    }
  }

  [[nodiscard]] ReadBatch read(std::span<const Count> members, std::span<float> room) const {
    ReadBatch batch{std::vector<SampleScale>(members.size()),
                    std::vector<std::string>(members.size())};
    parallel_for(std::ssize(members), job_.threads, [&](Count i, int) {
      const SeriesHeader& header = findings_.header(members[i]);
      const Count length = header.shape.samples;
      const ScopedSpan span(job_.timeline, "read", length * sample_bytes(header.type));
      const std::span<float> samples = room.subspan(i * length, length);
      try {
        batch.scales[i] = read_samples(header, samples);
      } catch (const InputError& error) {
        batch.failures[i] = error.what();
        std::fill(samples.begin(), samples.end(), 0.0F);
      }
    });
    return batch;
  }

  void keep(const Plan& plan, Count series, const std::string& failure,
            const SeriesResult& result) {
    if (!failure.empty()) return skip(series, failure);
    if (result.flat) return skip(series, flat_message(job_.files[series], plan));
    for (const Peak& peak : result.peaks) findings_.peaks.push_back({series, peak});
    for (const Hit& hit : result.hits) findings_.hits.push_back({series, hit});
    for (Count range = 0; range < std::ssize(plan.ranges); ++range) {
      findings_.ranges.push_back(describe_range(plan, range));
      findings_.ranges.back().series = series;
      if (job_.periodogram) {
        job_.periodogram(series, range, PeriodogramAxes(plan, range), result.periodograms[range]);
      }
    }
  }

  const SearchJob& job_;
  Backend& backend_;
  Findings findings_;
  std::map<Count, std::string> failures_;  // by series
  std::set<std::string> warned_;
  double total_samples_ = 0;
  std::mutex progress_mutex_;
  double done_ = 0;
};

}  // namespace

Findings search_files(const SearchJob& job, Backend& backend) {
  return ObservationSearch(job, backend).run();
}

SeriesHeader open_for_reading(const std::string& path, const InputOptions& options) {
  OpenedSeries opened = open_series(path, options);
  if (opened.data_problem) throw InputError("{}", *opened.data_problem);
  for (const std::string& warning : opened.warnings) log::warning("{}", warning);
  return std::move(opened.header);
}

Plan plan_for(const SeriesHeader& header, const Settings& settings) {
  Plan plan = naming_file(header.path, [&] { return make_plan(settings, header.shape); });
  for (const std::string& warning : plan.warnings) log::warning("{}: {}", header.path, warning);
  return plan;
}

SearchedRange describe_range(const Plan& plan, Count range) {
  const RangePlan& part = plan.ranges[range];
  const PeriodogramAxes axes(plan, range);
  const Bounds<Count> bins =
      plan.is_direct() ? Bounds<Count>{axes.bins(0), axes.bins(axes.rows() - 1)} : part.range.bins;
  return {.range = range,
          .period_min = part.range.period.min,
          .period_max = part.range.period.max,
          .bins_min = bins.min,
          .bins_max = bins.max,
          .trials = part.ffa.count + std::ssize(part.direct.trials),
          .detrend_width = part.range.detrend_width};
}

std::string flat_message(const std::string& path, const Plan& plan) {
  return fmt::format("{}: {}", path,
                     plan.is_raw_power() ? "the mean is not positive, so these are not raw powers"
                                         : "the data are constant once detrended");
}

}  // namespace pleat
