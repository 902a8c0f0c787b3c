#include "results/report/report.hpp"

#include <numeric>
#include <utility>

#include "base/errors.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "config/config.hpp"
#include "results/report/picture.hpp"

namespace pleat::app {
namespace {

/// The search's own limit, unless it wrote no report or the user gives another. Its other settings
/// are not read: a later release may have added some.
Count report_limit(const std::string& stored_settings, const std::vector<std::string>& overrides) {
  constexpr std::string_view kKey = "report.candidates";
  Settings settings;
  for (const std::string_view line : split(stored_settings, "\n")) {
    if (line.starts_with(kKey)) apply_config_text(settings, std::string(line), "results.h5");
  }
  if (settings.report.candidates == 0) settings.report = {};
  for (const std::string& assignment : overrides) apply_override(settings, assignment);
  if (settings.report.candidates == 0) throw InputError("--set {}: must be at least 1", kKey);
  return settings.report.candidates;
}

void draw_pictures(const Findings& findings, const std::string& format,
                   const std::filesystem::path& folder, Count limit, bool overwrite) {
  NumberedFiles names = picture_files(format);
  names.folder.clear();
  const FolderLock lock(folder, {&names.prefix, 1});
  FileSet files(folder, {.numbered = {names}}, overwrite);
  std::vector<Count> indices(std::min(limit, std::ssize(findings.candidates)));
  std::iota(indices.begin(), indices.end(), 0);
  add_pictures(findings, indices, {picture_format(format)}, names, default_threads(), files);
  files.publish();
  log::info("{} pictures are in {}", indices.size(), folder.string());
}

}  // namespace

int report(const Options& options) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::map<std::string, std::string> pictures = options.pictures;
  fs::path results = options.files.empty() ? "" : options.files.front();
  // In `report --png DIR`, that is the folder of the results.
  const auto is_named = [](const auto& own) { return !own.second.empty(); };
  if (results.empty() && std::ranges::count_if(pictures, is_named) == 1)
    results = std::exchange(std::ranges::find_if(pictures, is_named)->second, "");
  if (results.empty()) throw InputError("give the RESULTS to report on");
  if (fs::is_directory(results, ignored)) results /= "results.h5";
  const StoredResults stored = read_results(results);
  const Count limit = report_limit(stored.provenance.settings, options.overrides);
  // What lies beside a results.h5 was made from it, and can be made again.
  const bool owns_folder = results.filename() == "results.h5";
  for (const auto& [format, folder] : pictures) {
    draw_pictures(
        stored.findings, format,
        folder.empty() ? results.parent_path() / picture_files(format).folder : fs::path(folder),
        limit, options.overwrite || (folder.empty() && owns_folder));
  }
  if (!pictures.empty()) return kSuccess;

  const fs::path usual = results.parent_path() / "report.html";
  fs::path path = options.output.empty() ? usual : fs::path(options.output);
  if (!path.has_filename() || fs::is_directory(path, ignored)) path /= usual.filename();
  if (fs::equivalent(path, results, ignored)) {
    throw InputError("{}: the report would replace the results that it is made from",
                     path.string());
  }
  FileNames names{{path.filename()}};
  if (stored.findings.kind == FindingsOf::shortlist) names.numbered = {report_parts(path.stem())};
  const bool is_usual = fs::weakly_canonical(fs::absolute(path), ignored) ==
                        fs::weakly_canonical(fs::absolute(usual), ignored);
  FileSet files(path.parent_path(), names, options.overwrite || (is_usual && owns_folder));
  write_report(stored.findings, stored.provenance, limit, results.parent_path(), path.filename(),
               files);
  files.publish();
  log::info("the report is {}", path.string());
  return kSuccess;
}

}  // namespace pleat::app
