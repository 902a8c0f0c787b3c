#pragma once

#include <string>

#include "results/results_h5.hpp"

namespace pleat {

/// The text of report.html. It depends only on what results.h5 keeps. If there are more than
/// `most_candidates`, harmonics and interference are left out first.
std::string report_html(const Findings& findings, const Provenance& provenance,
                        Count most_candidates, const std::string& data_folder = "");

/// Appends that to `page`. A short list's folds go into a folder beside it, as NAME_data for
/// NAME.html, where the page reads them as they are needed.
void write_report(const Findings& findings, const Provenance& provenance, Count most_candidates,
                  OutputFile& page);

}  // namespace pleat
