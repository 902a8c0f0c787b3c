#pragma once

#include "formats/opened.hpp"

// Which of a file's IFs add up to the total intensity.
namespace pleat {

/// For a header that does not name them. Two are polarisations. Of more, it gives the first, and
/// sets `unnamed_ifs` so that the data are asked. Notes the user's choice in `header`.
Count ifs_to_sum(SeriesHeader& header, Count ifs, const InputOptions& options, Count& unnamed_ifs);

/// Tells AA, BB, CR and CI, which give 2, from I, Q, U and V, which give 1: only powers stand clear
/// of the level of the last two. Empty if that does not show. `read` gives some samples of the sum
/// of the first so many IFs, with `channels` in each spectrum.
std::optional<Count> ifs_by_level(Count ifs, Count channels,
                                  const std::function<std::vector<float>(Count)>& read);

}  // namespace pleat
