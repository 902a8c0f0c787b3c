#pragma once

#include <span>

#include "model/series.hpp"

namespace pleat {

/// The format of a mission's light curve.
constexpr std::string_view kLightCurveFormat = "fits";
/// The format of counts that were made from times of arrival.
constexpr std::string_view kEventsFormat = "events";
/// Likewise, from several lists.
constexpr std::string_view kJoinedEvents = "joined events";

/// Reads every sample as a float, with NaN for those that are missing. Warns where it touches data.
/// Throws an InputError that names the file if there is nothing to search.
SampleScale read_samples(const SeriesHeader& header, std::span<float> samples, int threads = 1,
                         bool warns = true);

/// The same checks on samples that are already in memory. `name` is for messages.
SampleScale examine_samples(std::span<float> samples, const std::string& name);

/// Drops from `padding` the gaps of up to 1/1024 of the data, for readers that mark gaps as missing
/// by themselves. Sifting needs only the long ones, and the header is copied for each DM.
void keep_long_gaps(SeriesHeader& header);

/// The median of a few of the finite values, or 0 if there is none.
double typical_value(std::span<const double> values);

/// For SeriesHeader::load: fills `samples` from doubles that read(first, piece) supplies, less a
/// typical one, which it returns.
double narrow_samples(std::span<float> samples,
                      const std::function<void(Count, std::span<double>)>& read);

Count sample_bytes(SampleType type);
std::string_view sample_type_name(SampleType type);

}  // namespace pleat
