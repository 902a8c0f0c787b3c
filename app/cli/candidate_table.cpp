#include "candidate_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "base/time_units.hpp"
#include "model/columns.hpp"
#include "results/candidate_json.hpp"

namespace pleat::app {
namespace {

constexpr Count kCandidatesPrinted = 10;

/// Each flag with its reason. A fold at a given period is never tested, so is not called unflagged.
std::string remarks(const Candidate& candidate, bool searched) {
  std::vector<std::string> parts;
  if (searched && !candidate.is_flagged()) parts.emplace_back("unflagged");
  if (const auto& harmonic = candidate.harmonic) {
    parts.push_back(fmt::format("harmonic {}/{} of {}", harmonic->numerator, harmonic->denominator,
                                harmonic->parent));
  }
  for (const Doubt& doubt : candidate.verdict.doubts())
    parts.push_back(
        fmt::format("{}{}{}", doubt.word(), doubt.text.empty() ? "" : ": ", doubt.text));
  if (candidate.standing() == 0 && candidate.refined && candidate.refined->dm_is_unconstrained())
    parts.emplace_back("DM unconstrained");
  if (candidate.is_undecided())
    parts.push_back(readable_time(candidate.refined.value().rival_period, 7) + " fits as well");
  if (!candidate.known.empty()) parts.push_back("known: " + printable(candidate.known));
  if (!std::isnan(candidate.log10_arrival_false_alarm)) parts.emplace_back("its bursts keep step");
  if (candidate.subtracted) parts.emplace_back("subtracted");
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// To two digits of the error. Empty for a value that was held fixed.
std::string measured(const char* name, const Measurement& value, const char* unit) {
  if (!(value.error > 0) || std::isinf(value.error)) return "";
  const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(value.error))), 0, 17);
  return fmt::format(", {} {:.{}f} +- {:.{}f}{}", name, value.value, decimals, value.error,
                     decimals, unit);
}

void print_dip(const Refinement& refined, const SeriesHeader& header, const TimeUnit& unit) {
  const double after_start = refined.phase * refined.period.value;
  fmt::print(
      "its dip: {}duration {}, epoch {:.10g} {} on the file's time axis{}\n",
      std::isnan(refined.depth) ? "" : fmt::format("depth {:.3g}%, ", 100 * refined.depth),
      readable_time(refined.duration, 3), (header.start + after_start) / unit.seconds, unit.symbol,
      header.mjd ? fmt::format(" (MJD {:.5f})", *header.mjd + after_start / kSecondsInDay) : "");
}

void print_measures(const PulseMeasures& own) {
  const TimeUnit& unit = readable_unit(own.w50.value);
  const auto time = [&](const char* name, const Measurement& seconds) {
    return measured(name, {seconds.value / unit.seconds, seconds.error / unit.seconds},
                    fmt::format(" {}", unit.symbol).c_str());
  };
  const std::string all = time("W50", own.w50) + time("W10", own.w10) +
                          time("scattering time", own.scatter_time) +
                          measured("spectral index", own.spectral_index, "") +
                          measured("flux density", own.flux, " mJy");
  if (!all.empty()) fmt::print("its pulse:{}\n", all.substr(1));
}

}  // namespace

void print_candidates(const Findings& findings) {
  const std::vector<Candidate>& candidates = findings.candidates;
  if (candidates.empty()) return fmt::print("No candidates.\n");
  // Unflagged sources come first, and harmonics last, so that none is pushed off the screen.
  std::vector<Count> shown(candidates.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, {}, [&](Count i) {
    const Candidate& own = candidates[i];
    return std::pair(own.is_trace(), own.standing());
  });
  shown.resize(std::min(std::ssize(shown), kCandidatesPrinted));
  const TimeUnit& unit = readable_unit(candidates[shown.front()].peak.period);
  const bool accelerated =
      std::ranges::any_of(candidates, [](const Candidate& own) { return own.motion.accel != 0; });
  const auto file_name = [&](Count i) {
    const SeriesHeader& header = findings.header(candidates[i].series);
    if (const Count others = candidates[i].listing.sightings - 1; others >= 0)
      return printable(header.observation) + (others > 0 ? fmt::format(" +{}", others) : "");
    const std::string& path = header.path;
    return printable(path.substr(path.rfind('/') + 1));
  };
  std::size_t file_width = std::string_view("file").size();
  for (const Count i : shown) file_width = std::max(file_width, file_name(i).size());

  fmt::print("{:>4} {:>14} {:>13} {:>8}{} {:>8} {:>6} {:>7}  {:<{}}  flags\n", "rank",
             fmt::format("period ({})", unit.symbol), "freq (Hz)", "DM",
             accelerated ? "    accel" : "", "S/N", "width", "ducy %", "file", file_width);
  for (const Count i : shown) {
    const Candidate& candidate = candidates[i];
    const Peak& peak = candidate.peak;
    const SeriesHeader& header = findings.header(candidate.series);
    fmt::print(
        "{:>4} {:>14.9f} {:>13} {:>8.2f}{} {:>8.1f} {:>6} {:>7.2f}  {:<{}}  {}\n", i + 1,
        peak.period / unit.seconds,
        unit.seconds <= 1 ? fmt::format("{:.7f}", 1 / peak.period)
                          : fmt::format("{:.6e}", 1 / peak.period),
        header.dm.value_or(0), accelerated ? fmt::format(" {:>8.4g}", candidate.motion.accel) : "",
        peak.snr, peak.width, 100 * peak.duty_cycle(), file_name(i), file_width,
        remarks(candidate, !findings.ranges.empty() || findings.kind == FindingsOf::shortlist));
  }
  if (shown.size() < candidates.size()) {
    const Count unflagged =
        std::ranges::count(candidates, false, &Candidate::is_flagged) -
        std::ranges::count_if(shown, [&](Count i) { return !candidates[i].is_flagged(); });
    fmt::print("and {} more in candidates.csv, {}\n", candidates.size() - shown.size(),
               unflagged > 0 ? fmt::format("{} of them unflagged", unflagged) : "all flagged");
  }
  if (std::ranges::any_of(shown, [&](Count i) { return candidates[i].subtracted; })) {
    fmt::print(
        "subtracted: bright, so taken out of the data before the others were searched for\n");
  }
  if (const auto& best = candidates[shown.front()].refined) {
    fmt::print(
        "rank {}, refined: S/N {:.1f}{}{}{}{}{}{}\n", shown.front() + 1, best->snr,
        measured("period", {best->period.value / unit.seconds, best->period.error / unit.seconds},
                 fmt::format(" {}", unit.symbol).c_str()),
        measured("DM", best->dm, best->dm_is_unconstrained() ? " (unconstrained)" : ""),
        measured("acceleration", best->accel, " m/s^2"), measured("jerk", best->jerk, " m/s^3"),
        measured("orbit of", best->orbit_period, " s"), measured("x", best->orbit_size, " lt-s"));
    if (std::isnan(best->duration)) {
      print_measures(best->measures);
    } else {
      print_dip(*best, findings.header(candidates[shown.front()].series), unit);
    }
    if (findings.kind == FindingsOf::stack)
      fmt::print("its S/N in each epoch: {:.1f}\n", fmt::join(best->subint_snrs, " "));
  }
  if (const SeriesHeader& header = findings.header(candidates.front().series); header.barycentric) {
    fmt::print("periods are {}\n", time_frame(header));
  }
}

Json findings_json(const Findings& findings) {
  Json json{{"peaks", findings.peaks.size()},
            {"candidates", Json::array()},
            {"skipped", Json::array()},
            {"flagged", Json()}};
  for (const Candidate& candidate : findings.candidates)
    json["candidates"].push_back(candidate_json(findings, candidate));
  if (findings.burst_search) json["bursts"] = Json::array();
  for (const Burst& burst : findings.bursts) json["bursts"].push_back(burst_json(findings, burst));
  for (const SkippedInput& input : findings.skipped) {
    json["skipped"].push_back({{"file", input.path}, {"reason", input.reason}});
  }
  if (const auto& flagged = findings.flagged) {
    json["flagged"] = {{"share", flagged->share},
                       {"channels", flagged->flagged_channels},
                       {"blocks", flagged->flagged_blocks}};
  }
  return json;
}

}  // namespace pleat::app
