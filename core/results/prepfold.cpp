#include "results/prepfold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "results/ephemeris.hpp"
#include "results/par_files.hpp"
#include "results/result_files.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr Count kMostPrepfoldSubbands = 128;
constexpr Count kPrepfoldBlock = 1024;  // samples that it reads of a series at a time
constexpr Count kUsualParts = 64;
constexpr Bounds<Count> kPrepfoldParts{16, 128};
constexpr double kMostDropped = 0.01;  // share of the data
constexpr Count kUsualBins = 64;
constexpr Count kMostPrepfoldBins = 4096;
constexpr double kBinsInPulse = 1.5;
/// Its search around the period takes a time that grows as the cube of the bins.
constexpr Count kMostSearchedBins = 256;

/// One word on one line, which no shell expands and no program takes for an option.
std::string shell_path(std::string path) {
  if (path.starts_with('-')) path.insert(0, "./");
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_+-./").find(letter) != std::string::npos;
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  if (printable(path) == path) return "'" + replace_all(path, "'", R"('\'')") + "'";
  // Only $'...' can spell control characters.
  std::string word = "$'";
  for (const char letter : path)
    word += is_plain(letter) ? std::string(1, letter)
                             : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  return word + '\'';
}

/// prepfold needs a divisor of the channels, and finds one itself only for round numbers of them.
Count prepfold_subbands(Count channels) {
  Count subbands = std::min(channels, kMostPrepfoldSubbands);
  while (channels % subbands != 0) --subbands;
  return subbands > 1 ? subbands : channels;
}

/// prepfold folds equal parts of whole blocks, and drops what is left over.
std::string parts_option(Count blocks) {
  blocks = std::max<Count>(blocks, 1);
  const auto fault = [&](Count parts) {
    const double dropped = static_cast<double>(blocks % parts) / static_cast<double>(blocks);
    return std::pair(std::max(dropped, kMostDropped), std::abs(parts - kUsualParts));
  };
  Count best = std::min(blocks, kPrepfoldParts.max);
  for (Count parts = best; parts >= kPrepfoldParts.min; --parts) {
    if (fault(parts) < fault(best)) best = parts;
  }
  return best == kUsualParts ? "" : fmt::format(" -npart {}", best);
}

/// Enough bins to resolve the pulse, but none shorter than a sample.
std::string bins_option(double ducy, double samples_in_turn) {
  const double wanted = std::fmin(kBinsInPulse / ducy, kMostPrepfoldBins);
  const double bins =
      std::fmin(std::exp2(std::ceil(std::log2(wanted))), std::floor(samples_in_turn));
  if (!(bins > kUsualBins)) return "";
  return fmt::format(" -n {:.0f}{}", bins, bins > kMostSearchedBins ? " -nosearch" : "");
}

/// For an ephemeris, PRESTO matches these letter by letter, and takes any other for the barycentre.
bool presto_knows_site(const std::string& telescope) {
  constexpr std::array kSites{"Arecibo", "ATA", "CHIME", "Effelsberg", "FAST",    "GB 140FT",
                              "GB43m",   "GBT", "GMRT",  "Geocenter",  "Jodrell", "KAT-7",
                              "LOFAR",   "LWA", "MWA",   "MeerKAT",    "NRAO20",  "Nancay",
                              "Parkes",  "SRT", "VLA",   "WSRT"};
  return std::ranges::count(kSites, telescope) > 0;
}

/// prepfold's refer to the start of the data.
std::string period_options(const RecordedSpin& spin, double duration) {
  const double back = duration / 2;
  const double period = 1 / (spin.f0 - back * (spin.f1 - back * spin.f2 / 2));
  const double slope = 0 - (spin.f1 - back * spin.f2) * period * period;
  std::string options = fmt::format(" -p {:.12g} -pd {:.8g}", period, slope);
  if (spin.f2 == 0) return options;
  return fmt::format("{} -pdd {:.8g}", options,
                     2 * slope * slope / period - spin.f2 * period * period);
}

/// The flags with which `pleat dedisperse` reads the files as the search did.
std::string reading_flags(const SeriesHeader& header) {
  std::string flags;
  if (header.file_duration > 0)
    flags += fmt::format(" --time {}:{}", header.start, header.start + header.shape.duration());
  if (header.summed_ifs > 0) flags += fmt::format(" --ifs {}", header.summed_ifs);
  return flags;
}

}  // namespace

std::string prepfold_command(const Findings& findings, Count index,
                             const std::filesystem::path& folder) {
  const Candidate& candidate = findings.candidates.at(index);
  const SeriesHeader& header = findings.header(candidate.series);
  const RecordedSpin spin = recorded_spin(findings, candidate);
  const double dm = std::max(0.0, best_ephemeris(candidate, header).dm);
  const double ducy =
      candidate.refined ? candidate.refined->ducy.value : candidate.peak.duty_cycle();

  const bool channelised = !findings.channelised_files.empty();
  const bool reads_spectra = channelised && findings.presto_block > 0;
  const bool is_stack = findings.kind == FindingsOf::stack;  // whose periods are barycentric
  const bool says_barycentric = header.barycentric == true && !reads_spectra;
  const bool knows_site = presto_knows_site(header.telescope);
  const bool par_suits =
      candidate.refined &&
      (is_stack ? knows_site : (knows_site && !says_barycentric) == par_needs_site(header));
  const bool has_orbit = spin.orbit.period > 0;
  const std::string par = shell_path(folder / par_files().name(index + 1));
  if (has_orbit && !par_suits) {
    return candidate.refined
               ? fmt::format(
                     "# prepfold would mistake the frame of {0}; pleat fold --par {0} takes it",
                     par)
               : "# this orbit was not refined, so it has no ephemeris for prepfold";
  }
  // Without -topo, prepfold barycentres the data, and takes the period to be barycentric.
  const std::string timing = par_suits && (has_orbit || header.has_known_delays)
                                 ? " -par " + par
                                 : (says_barycentric || is_stack ? "" : " -topo") +
                                       period_options(spin, header.shape.duration());
  std::string command = fmt::format("prepfold -noxwin{} -dm {:.8g} -o cand{}{}", timing, dm,
                                    index + 1, bins_option(ducy, 1 / spin.f0 / header.shape.tsamp));
  if (header.file_duration > 0 && (reads_spectra || header.format == "presto")) {
    command +=
        fmt::format(" -start {:.8g} -end {:.8g}", header.start / header.file_duration,
                    std::min((header.start + header.shape.duration()) / header.file_duration, 1.0));
  }
  const Band band = header.band.value_or(Band{});
  std::string files;
  for (const std::string& file : findings.channelised_files) files += ' ' + shell_path(file);
  if (reads_spectra) {
    return fmt::format("{}{} -nsub {} {}{}", command,
                       parts_option(header.shape.samples / findings.presto_block),
                       prepfold_subbands(band.channels),
                       header.format == "psrfits" ? "-psrfits" : "-filterbank", files);
  }
  if (channelised) {
    const double sweep = std::round(dm * sweep_per_dm(band) / header.shape.tsamp);
    const auto samples = static_cast<Count>(
        std::fmax(static_cast<double>(header.shape.samples) - std::fmax(sweep, 0), 0));
    return fmt::format(
        "pleat dedisperse{0} --dm {1:.8g} -o cand{2}.inf --overwrite && {3}{4} cand{2}.dat",
        files + reading_flags(header), dm, index + 1, command,
        parts_option(samples / kPrepfoldBlock));
  }
  if (header.format == "presto") {
    return command + parts_option(header.shape.samples / kPrepfoldBlock) + ' ' +
           shell_path(header.data_path);
  }
  return fmt::format("# prepfold cannot read {}; as a .dat file it would take: {}",
                     shell_path(header.path), command);
}

std::string prepfold_commands(const Findings& findings, const std::filesystem::path& folder) {
  std::string text;
  for (Count index = 0; index < std::ssize(findings.candidates); ++index) {
    text += prepfold_command(findings, index, folder) + '\n';
  }
  return text;
}

}  // namespace pleat
