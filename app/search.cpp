#include "pipeline/search.hpp"

#include "io/candidates_csv.hpp"
#include "io/config.hpp"
#include "io/results_h5.hpp"
#include "io/trace.hpp"
#include "model/log.hpp"
#include "printing.hpp"
#include "progress_bar.hpp"
#include "setup.hpp"

namespace pleat::app {
namespace {

namespace fs = std::filesystem;

constexpr Count kCandidatesPrinted = 10;

/// Removes, at the end, a folder that this run made and then put nothing in.
class ResultsFolder {
 public:
  explicit ResultsFolder(const Options& options) : path_(options.output) {
    std::error_code ignored;
    if (path_.empty()) {
      const std::string name = fs::path(options.files.front()).stem().string() + "_pleat";
      path_ = name;
      for (Count n = 2; !options.overwrite && fs::exists(path_, ignored); ++n) {
        path_ = fmt::format("{}-{}", name, n);
      }
    }
    is_new_ = !fs::exists(path_, ignored);
  }
  ~ResultsFolder() {
    std::error_code ignored;  // fails, as it should, unless the folder is empty
    if (is_new_) fs::remove(path_, ignored);
  }
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  bool is_new_ = false;
};

void store_periodogram(ResultsWriter& writer, Count series, Count range,
                       const PeriodogramAxes& axes, const Periodogram& snr) {
  std::vector<double> periods(axes.rows());
  std::vector<Count> bins(axes.rows());
  for (Count row = 0; row < axes.rows(); ++row) {
    periods[row] = axes.period(row);
    bins[row] = axes.bins(row);
  }
  writer.add_periodogram(series, range, {periods, bins, axes.widths(), snr});
}

void print_candidates(const Findings& findings) {
  if (findings.candidates.empty()) return fmt::print("No candidates.\n");
  fmt::print("{:>4} {:>14} {:>13} {:>8} {:>8} {:>6} {:>7}  {}\n", "rank", "period (s)", "freq (Hz)",
             "DM", "S/N", "width", "ducy %", "file");
  const Count count = std::ssize(findings.candidates);
  for (Count i = 0; i < std::min(count, kCandidatesPrinted); ++i) {
    const Peak& peak = findings.candidates[i].peak;
    const SeriesHeader& header = findings.header(findings.candidates[i].series);
    fmt::print("{:>4} {:>14.9f} {:>13.7f} {:>8.2f} {:>8.1f} {:>6} {:>7.2f}  {}\n", i + 1,
               peak.period, 1 / peak.period, header.dm.value_or(0), peak.snr, peak.width,
               100 * peak.duty_cycle(), printable(fs::path(header.path).filename()));
  }
  if (count > kCandidatesPrinted)
    fmt::print("and {} more in candidates.csv\n", count - kCandidatesPrinted);
}

Json findings_json(const Findings& findings) {
  Json json{
      {"peaks", findings.peaks.size()}, {"candidates", Json::array()}, {"skipped", Json::array()}};
  for (const Candidate& candidate : findings.candidates) {
    const Peak& peak = candidate.peak;
    const SeriesHeader& header = findings.header(candidate.series);
    json["candidates"].push_back({{"rank", json["candidates"].size() + 1},
                                  {"period", peak.period},
                                  {"freq", 1 / peak.period},
                                  {"dm", header.dm.value_or(0)},
                                  {"snr", peak.snr},
                                  {"width", peak.width},
                                  {"bins", peak.bins},
                                  {"ducy", peak.duty_cycle()},
                                  {"phase", peak.phase()},
                                  {"file", header.path}});
  }
  for (const SkippedInput& input : findings.skipped) {
    json["skipped"].push_back({{"file", input.path}, {"reason", input.reason}});
  }
  return json;
}

}  // namespace

SearchOutcome search_and_store(const Options& options, const Settings& settings, Backend& backend) {
  const ResultsFolder folder(options);
  OutputFile csv(folder.path() / "candidates.csv", options.overwrite);
  OutputFile h5(folder.path() / "results.h5", options.overwrite);
  std::optional<OutputFile> trace;
  if (options.profile) trace.emplace(folder.path() / "profile.json", options.overwrite);
  ResultsWriter writer(h5);

  Timeline timeline;
  SearchJob job{.files = options.files,
                .input = options.input,
                .settings = settings,
                .threads = options.backend.threads,
                .timeline = options.profile ? &timeline : nullptr};
  if (options.periodogram) job.periodogram = std::bind_front(store_periodogram, std::ref(writer));
  SearchOutcome outcome{.folder = folder.path()};
  {
    ProgressBar bar;
    if (ProgressBar::is_visible()) job.progress = [&](double done) { bar.show(done); };
    outcome.findings = search_files(job, backend);
  }
  {
    const ScopedSpan span(job.timeline, "write");
    writer.finish(outcome.findings, {config_text(settings), backend.name(), backend.device()});
    csv.append(candidates_csv(outcome.findings));
    h5.publish();
    csv.publish();
  }
  if (trace) {
    trace->append(trace_json(timeline));
    trace->publish();
  }
  outcome.stages = timeline.stages();
  log::info("{} peaks and {} candidates in {}; results are in {}", outcome.findings.peaks.size(),
            outcome.findings.candidates.size(), duration_text(now()), outcome.folder);
  return outcome;
}

int search(const Options& options) {
  const ChosenBackend chosen = open_backend(options.backend);
  const Settings settings = with_options(device_settings(chosen), options);
  const SearchOutcome outcome = search_and_store(options, settings, *chosen.backend);
  const Findings& findings = outcome.findings;
  if (options.json) {
    Json json{{"backend", chosen.backend->name()},
              {"device", chosen.backend->device()},
              {"output", outcome.folder}};
    json.update(findings_json(findings));
    if (options.profile) json["stages"] = stages_json(outcome.stages);
    print_json(json);
  } else {
    print_candidates(findings);
    if (options.profile) print_stages(outcome.stages);
  }
  if (findings.skipped.empty()) return kSuccess;
  log::warning("{} of {} files were skipped", findings.skipped.size(), options.files.size());
  return kSomeSkipped;
}

}  // namespace pleat::app
