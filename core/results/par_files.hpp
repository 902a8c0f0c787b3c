#pragma once

#include <filesystem>

#include "model/findings.hpp"

// Each refined candidate has an ephemeris, par/candRANK.par under its results folder.
namespace pleat {

/// Within that folder.
std::string par_file_name(Count rank);
/// For a refined candidate.
std::string par_text(const Findings& findings, Count index);

void write_par_files(const Findings& findings, const std::filesystem::path& folder);
void copy_par_files(const std::filesystem::path& from, const std::filesystem::path& to);
/// Only those of such names.
void remove_par_files(const std::filesystem::path& folder);

}  // namespace pleat
