#pragma once

#include "formats/opened.hpp"

// The part of a file that --time asks for.
namespace pleat {

/// In seconds from the start of data that last `duration`. Notes in the header that it is a part.
/// Throws an InputError if they end before it.
Bounds<double> wanted_part(SeriesHeader& header, double duration, const Bounds<double>& time);

/// Leaves only those samples.
void cut_to(SeriesHeader& header, const Bounds<double>& time);
/// Likewise, and with the position that the options give.
std::shared_ptr<const SpectrumSource> part_of(std::shared_ptr<const SpectrumSource> source,
                                              const InputOptions& options);

}  // namespace pleat
