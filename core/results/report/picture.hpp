#pragma once

#include "base/files/file_set.hpp"
#include "model/findings.hpp"
#include "results/report/canvas.hpp"

namespace pleat {

struct PictureStyle {
  picture::Format format = picture::Format::png;
  /// For a viewer that makes every picture square. Otherwise it is as wide as a journal's page, and
  /// as high as its panels need.
  bool is_square = false;
};

/// From "png", "pdf" or "svg". Throws an InputError for any other.
picture::Format picture_format(std::string_view name);

/// The bytes of a file that shows one candidate's numbers and folds.
std::string candidate_picture(const Findings& findings, Count index, const PictureStyle& style);

/// Of the candidates at these indices. The files are numbered by rank.
void add_pictures(const Findings& findings, std::span<const Count> indices,
                  const PictureStyle& style, const NumberedFiles& names, int threads,
                  FileSet& files);

}  // namespace pleat
