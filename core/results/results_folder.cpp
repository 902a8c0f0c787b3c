#include "results/results_folder.hpp"

#include <algorithm>

#include "results/candfile.hpp"
#include "results/candidates_csv.hpp"
#include "results/par_files.hpp"
#include "results/prepfold.hpp"
#include "results/report/report.hpp"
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

/// `files` end with candidates.csv. A kill part way leaves none of that name, old or new.
void publish_together(std::list<OutputFile>& files, const FolderLock& lock, bool overwrite,
                      const std::function<void()>& add_par_files) {
  for (OutputFile& file : files) file.sync();
  std::error_code ignored;
  if (overwrite) {
    for (const auto name : kResultFiles) std::filesystem::remove(lock.folder() / name, ignored);
  }
  remove_par_files(lock.folder());
  add_par_files();
  for (OutputFile& file : files) file.publish();
  lock.sync();
}

std::string numbered_folder(const std::string& file, Count number) {
  return fmt::format("{}_pleat{}", std::filesystem::path(file).stem().string(),
                     number > 1 ? fmt::format("-{}", number) : "");
}

Count first_free_number(const std::string& file) {
  std::error_code ignored;
  Count number = 1;
  while (std::filesystem::exists(numbered_folder(file, number), ignored)) ++number;
  return number;
}

}  // namespace

ResultsFolder::ResultsFolder(const std::string& path, const Settings& settings, bool overwrite,
                             bool profile)
    : lock_(path, kResultFiles),
      overwrite_(overwrite),
      report_candidates_(settings.report.candidates) {
  if (!overwrite) refuse_if_journalled(path);
  for (const std::string_view name : kResultFiles) {
    if (name == "report.html" && report_candidates_ == 0) continue;
    if (name == "profile.json" && !profile) continue;
    files_.emplace_front(lock_.folder() / name, overwrite);
  }
  writer_.emplace(*claimed("results.h5"));
}

OutputFile* ResultsFolder::claimed(std::string_view name) {
  const auto found = std::ranges::find(files_, lock_.folder() / name, &OutputFile::path);
  return found == files_.end() ? nullptr : &*found;
}

std::unique_ptr<TrialSink> ResultsFolder::periodogram_sink(const Observation& observation) {
  return std::make_unique<PeriodogramWriter>(observation, writer_.value());
}

void ResultsFolder::publish(const Findings& findings, const Provenance& provenance,
                            Timeline* timeline, const ResumeState& resume) {
  const auto fill = [&](const char* name, const auto& make_text) {
    if (OutputFile* file = claimed(name)) file->append(make_text());
  };
  {
    const ScopedSpan span(timeline, "write");
    writer_.value().finish(findings, provenance, resume.identity);
    fill("candidates.csv", [&] { return candidates_csv(findings); });
    fill("candidates.candfile", [&] { return candidates_candfile(findings); });
    fill("prepfold.txt", [&] { return prepfold_commands(findings); });
    fill("report.html", [&] { return report_html(findings, provenance, report_candidates_); });
  }
  fill("profile.json", [&] { return trace_json(*timeline); });
  publish_together(files_, lock_, overwrite_, [&] { write_par_files(findings, lock_.folder()); });
  std::error_code ignored;
  if (!resume.keeps_journal) std::filesystem::remove(lock_.folder() / kJournalFile, ignored);
}

void refuse_if_journalled(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!std::filesystem::exists(folder / kJournalFile, ignored)) return;
  throw InputError(
      "{}: holds the work of an earlier search; go on with it by searching with --resume, or give "
      "--overwrite to replace it",
      folder.string());
}

void copy_results(const std::filesystem::path& from, const std::filesystem::path& to) {
  const FolderLock lock(to, kResultFiles);
  std::list<OutputFile> files;
  std::error_code error;
  for (const std::string_view name : kResultFiles) {
    if (!std::filesystem::exists(from / name, error)) continue;
    std::filesystem::copy_file(from / name, files.emplace_front(to / name, true).partial_path(),
                               std::filesystem::copy_options::overwrite_existing);
  }
  publish_together(files, lock, true, [&] { copy_par_files(from, to); });
  std::filesystem::remove(to / kJournalFile, error);
}

std::string default_results_folder(const std::string& file, bool may_exist) {
  return numbered_folder(file, may_exist ? 1 : first_free_number(file));
}

std::string latest_results_folder(const std::string& file) {
  return numbered_folder(file, first_free_number(file) - 1);
}

}  // namespace pleat
