#include "results/results_folder.hpp"

#include <future>

#include "base/files/input_file.hpp"
#include "config/config.hpp"
#include "results/archive_files.hpp"
#include "results/burst_lists.hpp"
#include "results/candfile.hpp"
#include "results/candidates_csv.hpp"
#include "results/par_files.hpp"
#include "results/prepfold.hpp"
#include "results/report/report.hpp"
#include "results/toa_files.hpp"
#include "results/trace.hpp"

namespace pleat {
namespace {

class PeriodogramWriter : public TrialSink {
 public:
  PeriodogramWriter(const Observation& observation, ResultsWriter& writer)
      : observation_(observation), writer_(writer) {}

  void take(const TrialResult& result) override {
    if (result.periodograms.empty()) return;
    const TrialKey& key = result.key;
    const RangeGroup& group = group_of(observation_, key);
    if (std::exchange(planned_, &group) != &group) plan_ = observation_.plan_of(group);

    std::optional<MotionIndex> trial;
    const Settings& settings = observation_.settings;
    if (settings.accel || settings.jerk || settings.orbit) trial = {key.motion, result.motion};
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      const PeriodogramAxes axes(plan_, range);
      writer_.add_periodogram(
          key.series, plan_.ranges[range].range.number,
          {axes.periods(), axes.bins(), axes.widths(), result.periodograms[range]}, trial);
    }
  }

 private:
  const Observation& observation_;
  ResultsWriter& writer_;
  const RangeGroup* planned_ = nullptr;
  Plan plan_;  // of that group
};

std::string contents_of(const std::filesystem::path& path) {
  const InputFile file(path);
  return file.head(file.size());
}

/// Empty if it is to show no candidates.
std::string report_of(const Findings& findings, const Provenance& provenance, Count candidates,
                      const std::filesystem::path& folder) {
  return candidates == 0 ? "" : report_html(findings, provenance, candidates, folder);
}

/// These name the folder, where they name its ephemerides.
void write_commands(const Findings& findings, const std::string& report, FileSet& files) {
  files.file("prepfold.txt").append(prepfold_commands(findings, files.folder()));
  if (!report.empty()) files.file("report.html").append(report);
}

void write_burst_lists(const Findings& findings, FileSet& files) {
  if (!findings.burst_search) return;
  files.file(kBurstsFile).append(bursts_csv(findings));
  if (findings.kind != FindingsOf::search) return;
  files.file("bursts.singlepulse").append(singlepulse_text(findings));
  if (!findings.channelised_files.empty()) files.file("fetch.csv").append(fetch_csv(findings));
}

void write_follow_up(const Findings& findings, FileSet& files) {
  for (Count index = 0; index < std::ssize(findings.candidates); ++index) {
    const Candidate& own = findings.candidates[index];
    if (!own.refined) continue;
    files.add(par_files().name(index + 1), par_text(findings, index));
    if (own.refined->archive && !own.is_flagged())
      files.add(archive_files().name(index + 1), archive_bytes(findings, own));
    if (own.refined->toas.empty()) continue;
    files.file("toas.tim").append(tim_text(findings.header(own.series), *own.refined));
    files.file("template.txt").append(template_text(*own.refined));
  }
}

std::string numbered_folder(const std::string& file, Count number) {
  return fmt::format("{}_pleat{}", std::filesystem::path(file).stem().string(),
                     number > 1 ? fmt::format("-{}", number) : "");
}

Count first_free_number(const std::string& file) {
  Count number = 1;
  while (path_exists(numbered_folder(file, number))) ++number;
  return number;
}

}  // namespace

ResultsFolder::ResultsFolder(const std::string& path, const Settings& settings, bool overwrite,
                             bool profile)
    : lock_(path, run_files().single),
      files_(path, run_files(), true),
      report_candidates_(settings.report.candidates),
      profile_(profile) {
  if (!overwrite) {
    refuse_if_journalled(path);
    refuse_earlier();
  }
  writer_.emplace(files_.file("results.h5"));
}

std::unique_ptr<TrialSink> ResultsFolder::periodogram_sink(const Observation& observation) {
  return std::make_unique<PeriodogramWriter>(observation, writer_.value());
}

void ResultsFolder::publish(const Findings& findings, const Provenance& provenance,
                            Timeline* timeline, const ResumeState& resume) {
  {
    const ScopedSpan span(timeline, "write");
    auto report = std::async(std::launch::async, report_of, std::cref(findings),
                             std::cref(provenance), report_candidates_, files_.folder());
    writer_.value().finish(findings, provenance, resume.identity);
    files_.file(kCandidatesFile).append(candidates_csv(findings));
    files_.file("candidates.candfile").append(candidates_candfile(findings));
    write_burst_lists(findings, files_);
    write_commands(findings, report.get(), files_);
    write_follow_up(findings, files_);
  }
  if (profile_) files_.file("profile.json").append(trace_json(*timeline));
  files_.publish();
  std::error_code ignored;
  if (!resume.keeps_journal) std::filesystem::remove(lock_.folder() / kJournalFile, ignored);
}

void refuse_if_journalled(const std::filesystem::path& folder) {
  if (!holds_file(folder, kJournalFile)) return;
  throw InputError(
      "{}: holds the work of an earlier search; go on with it by searching with --resume, or give "
      "--overwrite to replace it",
      folder.string());
}

void copy_results(const std::filesystem::path& from, const std::filesystem::path& to) {
  const FileNames names = result_files();
  const FolderLock lock(to, names.single);
  FileSet files(to, run_files(), true);
  for (const NumberedFiles& kind : {par_files(), archive_files()}) {
    for (const std::filesystem::path& name : kind.under(from))
      files.add(name, contents_of(from / name));
  }
  std::error_code error;
  const bool names_its_folder =
      std::filesystem::file_size(from / "prepfold.txt", error) > 0 && !error &&
      contents_of(from / "prepfold.txt").find(" -par ") != std::string::npos;
  if (names_its_folder) {
    const StoredResults stored = read_results(from / "results.h5");
    Settings settings;
    apply_config_text(settings, stored.provenance.settings, "the results' settings");
    write_commands(
        stored.findings,
        report_of(stored.findings, stored.provenance, settings.report.candidates, files.folder()),
        files);
  }
  for (const std::string& name : names.single) {
    if (!holds_file(from, name) ||
        (names_its_folder && (name == "prepfold.txt" || name == "report.html")))
      continue;
    std::filesystem::copy_file(from / name, files.file(name).partial_path(),
                               std::filesystem::copy_options::overwrite_existing);
  }
  files.publish();
  std::filesystem::remove(to / kJournalFile, error);
}

void remove_results(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) return;
  {
    const FolderLock lock(folder, run_files().single);
    FileSet(folder, run_files(), true).publish();
    std::filesystem::remove(folder / kJournalFile, ignored);
  }
  if (!std::filesystem::is_symlink(folder, ignored)) std::filesystem::remove(folder, ignored);
}

std::string default_results_folder(const std::string& file, bool may_exist) {
  return numbered_folder(file, may_exist ? 1 : first_free_number(file));
}

std::string latest_results_folder(const std::string& file) {
  return numbered_folder(file, first_free_number(file) - 1);
}

}  // namespace pleat
