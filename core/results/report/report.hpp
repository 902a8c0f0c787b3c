#pragma once

#include <string>

#include "results/result_files.hpp"
#include "results/results_h5.hpp"

namespace pleat {

/// The text of report.html. It depends only on what results.h5 keeps, and on the `folder` that it
/// lies in. If there are more than `most_candidates`, harmonics and interference are left out
/// first.
std::string report_html(const Findings& findings, const Provenance& provenance,
                        Count most_candidates, const std::filesystem::path& folder = {},
                        const std::string& data_folder = "");

/// Adds that to `files` as `name`. A short list's folds go into report_parts() beside it, where the
/// page reads them as they are needed.
void write_report(const Findings& findings, const Provenance& provenance, Count most_candidates,
                  const std::filesystem::path& folder, const std::filesystem::path& name,
                  FileSet& files);

}  // namespace pleat
