#pragma once

#include "formats/common/sigproc_keys.hpp"
#include "model/spectra.hpp"

// What the readers of all channelised formats make of a header's values. A value that makes no
// sense gives an InputError that names `path`, and `key` where there is one.
namespace pleat {

constexpr Count kMaxIfs = 16;
/// With more missing than this, some start time must be wrong.
constexpr Count kMostMissingPerPresent = 100;

/// A whole number from 1 to `most`.
Count checked_count(const std::string& path, const char* key, std::optional<double> value,
                    Count most);
/// 1, 2, 4, 8, 16 or 32.
Count checked_depth(const std::string& path, const char* key, std::optional<double> bits);
double checked_tsamp(const std::string& path, const char* key, std::optional<double> seconds);
/// A user may state the samples' sign, but not another depth.
void check_stated_type(const std::string& path, Count bits, std::optional<SampleType> stated);

std::vector<double> evenly_spaced(double first, double step, Count channels);
bool same_frequencies(const std::vector<double>& a, const std::vector<double>& b, double tolerance);
/// Also sets the band. With a `width` of 0, channels are as wide as their median spacing.
void set_frequencies(SpectraHeader& header, std::vector<double> frequencies, double width);

/// All that SIGPROC's keys say alike in every format: not the position, the length or the depth.
SeriesHeader describe_observation(const std::string& path, const char* format,
                                  const SigprocKeys& keys);
SpectraHeader describe_filterbank(const std::string& path, const char* format,
                                  const SigprocKeys& keys);

/// Empty if it is absent or impossible.
std::optional<Count> beam_number(std::optional<double> value);

}  // namespace pleat
