#include "results/archive_files.hpp"

#include <fmt/format.h>

#include "formats/common/coordinates.hpp"
#include "formats/common/fits_output.hpp"

namespace pleat {
namespace {

constexpr double kArchivePeak = 32000;  // of 16 bits

/// MHz. 0 if it is not known.
double archive_centre(const SeriesHeader& header) {
  return header.band ? header.band->middle() : header.top_frequency;
}

std::vector<FitsKey> primary_keys(const SeriesHeader& header, const TimingModel& given,
                                  const Position& position) {
  const Band band = header.band.value_or(Band());
  const double mjd = header.mjd.value_or(kUndatedMjd);
  const double seconds = (mjd - std::floor(mjd)) * kSecondsInDay;
  const auto or_unknown = [](const std::string& text) { return text.empty() ? "unknown" : text; };
  return {{"HDRVER", "6.1"},
          {"FITSTYPE", "PSRFITS"},
          {"TELESCOP", or_unknown(header.site.empty() ? header.telescope : header.site)},
          {"FRONTEND", "unknown"},
          {"FD_POLN", "LIN"},  // PSRCHIVE warns without it
          {"IBEAM", header.beam ? std::to_string(*header.beam) : ""},
          {"BACKEND", "pleat"},
          {"OBS_MODE", "PSR"},
          {"OBSFREQ", archive_centre(header)},
          {"OBSBW", band.width()},
          {"OBSNCHAN", band.channels},
          {"SRC_NAME", or_unknown(given.name.empty() ? header.source : given.name)},
          {"COORD_MD", "J2000"},
          {"EQUINOX", 2000.0},
          {"RA", sexagesimal_text(position.ra / 15, 24)},
          {"DEC", sexagesimal_text(position.dec, 360)},
          {"STT_CRD1", sexagesimal_text(position.ra / 15, 24)},
          {"STT_CRD2", sexagesimal_text(position.dec, 360)},
          {"TRK_MODE", "TRACK"},
          {"SCANLEN", header.shape.duration()},
          {"STT_IMJD", static_cast<Count>(std::clamp(std::floor(mjd), -1e9, 1e9))},
          {"STT_SMJD", static_cast<Count>(seconds)},
          {"STT_OFFS", seconds - std::floor(seconds)}};
}

}  // namespace

std::string archive_bytes(const Findings& findings, const Candidate& candidate) {
  const Refinement& refined = candidate.refined.value();
  const Archive& archive = *refined.archive;
  const SeriesHeader& header = findings.header(candidate.series);
  const TimingModel given = findings.ephemeris.value_or(TimingModel());
  const Position position = given.position.value_or(header.position.value_or(Position()));
  const Count channels = std::ssize(archive.frequencies);
  const std::vector<double> frequencies =
      channels > 1 ? archive.frequencies : std::vector{archive_centre(header)};

  std::vector<double> lengths;
  std::vector<double> epochs;
  std::vector<double> periods;
  std::vector<double> all_frequencies;
  for (const Archive::Subint& subint : archive.subints) {
    lengths.push_back(subint.length);
    epochs.push_back(subint.epoch);
    periods.push_back(subint.period);
    all_frequencies.insert(all_frequencies.end(), frequencies.begin(), frequencies.end());
  }
  std::vector<double> scales;
  std::vector<double> data;
  for (std::span rest(archive.profiles); !rest.empty(); rest = rest.subspan(archive.bins)) {
    const auto [low, high] = std::ranges::minmax(rest.first(archive.bins));
    const double scale = high > low ? std::max(high, -low) / kArchivePeak : 1;
    scales.push_back(scale);
    for (const float value : rest.first(archive.bins))
      data.push_back(high > low ? std::round(value / scale) : 0);
  }

  // With no table of polycos, PSRCHIVE takes each row's phase 0 and period as they stand.
  return fits_bytes(
      primary_keys(header, given, position),
      {.name = "SUBINT",
       .rows = std::ssize(archive.subints),
       .keys = {{"EPOCHS", "VALID"},
                {"INT_TYPE", "TIME"},
                {"INT_UNIT", "SEC"},
                {"SCALE", archive.is_in_mjy ? "Jansky" : "FluxDen"},
                {"POL_TYPE", "INTEN"},
                {"NPOL", Count{1}},
                {"TBIN", refined.period.value / static_cast<double>(archive.bins)},
                {"NBIN", archive.bins},
                {"NBITS", Count{1}},
                {"NCHAN", channels},
                {"CHAN_BW", header.band.value_or(Band()).width() / static_cast<double>(channels)},
                // PSRCHIVE would dedisperse at a frequency of 0.
                {"DM", archive_centre(header) > 0 ? refined.dm.value : 0.0},
                {"RM", 0.0},
                {"NSBLK", Count{1}},
                {"TDIM8", fmt::format("({},{},1)", archive.bins, channels)}},
       .columns = {{"TSUBINT", 'D', "s", std::move(lengths)},
                   {"OFFS_SUB", 'D', "s", std::move(epochs)},
                   {"PERIOD", 'D', "s", std::move(periods)},
                   {"DAT_FREQ", 'D', "MHz", std::move(all_frequencies)},
                   {"DAT_WTS", 'E', "", {archive.weights.begin(), archive.weights.end()}},
                   {"DAT_OFFS", 'E', "", std::vector<double>(archive.weights.size())},
                   {"DAT_SCL", 'E', "", std::move(scales)},
                   {"DATA", 'I', "", std::move(data)},
                   {"RA_SUB", 'D', "deg", std::vector(archive.subints.size(), position.ra)},
                   {"DEC_SUB", 'D', "deg", std::vector(archive.subints.size(), position.dec)}}});
}

}  // namespace pleat
