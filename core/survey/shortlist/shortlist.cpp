#include "survey/shortlist/shortlist.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "base/errors.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "formats/lists/marks.hpp"
#include "results/candidates_csv.hpp"
#include "results/ephemeris.hpp"
#include "results/report/report.hpp"
#include "survey/shortlist/matching.hpp"

namespace pleat {
namespace shortlist {
namespace {

constexpr std::array<std::string_view, 4> kListFiles{"candidates.csv", "results.h5", "report.html",
                                                     "recurring.zaplist"};
constexpr Count kRowsShown = 10'000;
constexpr Count kFlaggedWithFolds = 1000;
constexpr Count kMostNamed = 32;
constexpr double kMostZapped = 32;     // harmonics
constexpr double kMarkedShare = 1e-5;  // of a period, that a spreadsheet may have rounded off

/// Halfway between its S/N and what is left without its best times or its best sub-bands.
double strength_of(const Candidate& own) {
  if (!own.refined) return own.peak.snr;
  const Refinement& refined = *own.refined;
  const double least =
      std::fmin(refined.snr, std::fmin(refined.snr_other_times, refined.snr_other_freqs));
  return (refined.snr + std::max(least, 0.0)) / 2;
}

/// As unit vectors, weighted by the square of their S/N.
Position mean_position(std::span<const Sighting* const> sightings) {
  constexpr double kRadians = std::numbers::pi / 180;
  std::array<double, 3> sum{};
  for (const Sighting* own : sightings) {
    if (!own->header.position) continue;
    const auto [ra, dec] = *own->header.position;
    const double weight = std::pow(own->candidate.peak.snr, 2);
    sum[0] += weight * std::cos(dec * kRadians) * std::cos(ra * kRadians);
    sum[1] += weight * std::cos(dec * kRadians) * std::sin(ra * kRadians);
    sum[2] += weight * std::sin(dec * kRadians);
  }
  return {std::fmod(std::atan2(sum[1], sum[0]) / kRadians + 360, 360),
          std::atan2(sum[2], std::hypot(sum[0], sum[1])) / kRadians};
}

class ListMaker {
 public:
  ListMaker(Gathered all, std::optional<double> beam_width)
      : all_(std::move(all)), sky_(all_.beams, beam_width), signals_(match(all_.sightings, sky_)) {
    for (const Signal& signal : signals_) describe(signal);
    order_.resize(signals_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](Count i) {
      const Candidate& own = best_of(signals_[i]).candidate;
      const bool is_doubted = own.harmonic || own.interference || own.transient || own.noise;
      return std::tuple(own.is_flagged(), is_doubted, -own.listing.evidence);
    });
  }

  /// Later marks of one reviewer replace earlier ones.
  void add_marks(const std::vector<std::string>& files) {
    std::multimap<double, std::pair<Count, const Sighting*>> by_period;
    for (Count i = 0; i < std::ssize(signals_) && !files.empty(); ++i) {
      for (const Count seen : signals_[i].sightings)
        by_period.insert({all_.sightings[seen].candidate.peak.period, {i, &all_.sightings[seen]}});
    }
    std::map<Count, std::map<std::string, std::string>> verdicts;  // by signal, then by reviewer
    for (const std::string& file : files) {
      Count lost = 0;
      for (Mark& mark : read_marks(file)) {
        const auto end = by_period.upper_bound(mark.period * (1 + kMarkedShare));
        const auto found = std::find_if(by_period.lower_bound(mark.period * (1 - kMarkedShare)),
                                        end, [&](const auto& own) {
                                          const SeriesHeader& header = own.second.second->header;
                                          return (mark.file.empty() || mark.file == header.path ||
                                                  mark.file == printable(header.path)) &&
                                                 std::abs(header.dm.value_or(0) - mark.dm) < 0.01;
                                        });
        std::ranges::replace(mark.reviewer, ';', ',');
        if (found == end) {
          ++lost;
        } else {
          verdicts[found->second.first][mark.reviewer] = mark.mark;
        }
      }
      if (lost > 0)
        log::warning("{}: {} of its marks are of no candidate in this list", file, lost);
    }
    for (const auto& [signal, by_reviewer] : verdicts) {
      Listing& listing = best_of(signals_[signal]).candidate.listing;
      for (const auto& [reviewer, mark] : by_reviewer) {
        listing.marks += fmt::format("{}{}: {}", listing.marks.empty() ? "" : "; ", reviewer, mark);
        listing.mark = listing.mark.empty() || listing.mark == mark ? mark : "disputed";
      }
    }
  }

  /// In PRESTO's form, which --zap reads.
  [[nodiscard]] std::string zap_list() {
    std::string text =
        "# Periods that came in beams far apart, or in unrelated pointings.\n# Hz  width in Hz\n";
    for (const Signal& signal : signals_) {
      if (signal.interference == nullptr) continue;
      const Sighting& best = best_of(signal);
      const double frequency = best_ephemeris(best.candidate, best.header).frequency;
      const double harmonics = std::clamp(1 / best.candidate.peak.duty_cycle(), 1.0, kMostZapped);
      text += fmt::format("# {:.7g} s, {} sightings\n", 1 / frequency, signal.sightings.size());
      for (int k = 1; k <= harmonics; ++k)
        text += fmt::format("{:.9g} {:.3g}\n", k * frequency, 2 * k * frequency_tolerance(best));
    }
    return text;
  }

  Findings findings() && {
    fetch_folds();
    Findings found{.skipped = std::move(all_.skipped), .kind = FindingsOf::shortlist};
    std::vector<Count> ranks(order_.size());
    for (Count i = 0; i < std::ssize(order_); ++i) ranks[order_[i]] = i + 1;
    found.candidates.reserve(order_.size());
    found.inputs.reserve(order_.size());
    for (const Count i : order_) {
      Sighting& best = best_of(signals_[i]);
      Candidate& row = found.candidates.emplace_back(std::move(best.candidate));
      if (row.harmonic) row.harmonic->parent = ranks[row.harmonic->parent];
      row.series = std::ssize(found.inputs);
      found.inputs.emplace_back(std::move(best.header));
    }
    for (const Beam& beam : all_.beams) found.members.push_back(beam.member);
    return found;
  }

 private:
  Sighting& best_of(const Signal& signal) { return all_.sightings[signal.sightings.front()]; }

  /// In its best sighting, which becomes its row.
  void describe(const Signal& signal) {
    Sighting& best = best_of(signal);
    Candidate& row = best.candidate;
    std::vector<const Sighting*> near;
    std::vector<std::string_view> names;
    double power = 0;
    for (const Count place : signal.sightings) {
      const Sighting& own = all_.sightings[place];
      power += std::pow(strength_of(own.candidate), 2);
      if (row.known.empty()) row.known = own.candidate.known;
      if (std::ssize(names) < kMostNamed) names.emplace_back(own.header.observation);
      if (sky_.are_near(best.beam, own.beam)) near.push_back(&own);
    }
    const Count count = std::ssize(signal.sightings);
    row.listing = {std::sqrt(power), count,
                   fmt::format("{}{}", fmt::join(names, "; "), count > kMostNamed ? "; ..." : "")};
    row.harmonic = signal.harmonic;
    if (signal.interference != nullptr) {
      row.interference = true;
      row.reason = signal.interference;
    } else if (best.header.position && near.size() > 1) {
      best.header.position = mean_position(near);
    }
  }

  void fetch_folds() {
    std::map<Count, std::vector<std::pair<Count, Refinement*>>> by_beam;
    Count flagged = 0;
    for (Count i = 0; i < std::min(kRowsShown, std::ssize(order_)); ++i) {
      Sighting& best = best_of(signals_[order_[i]]);
      if (best.candidate.is_flagged() && ++flagged > kFlaggedWithFolds) break;
      if (auto& refined = best.candidate.refined)
        by_beam[best.beam].emplace_back(best.rank, &*refined);
    }
    for (const auto& [beam, wanted] : by_beam) read_folds(all_.beams[beam].path, wanted);
  }

  Gathered all_;
  Sky sky_;
  std::vector<Signal> signals_;
  std::vector<Count> order_;  // of the signals, as they are listed
};

void refuse_to_replace_a_search(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!std::filesystem::exists(folder / "prepfold.txt", ignored)) return;
  throw InputError("{}: holds the results of a search; write the short list to another folder",
                   folder.string());
}

}  // namespace
}  // namespace shortlist

StoredResults make_shortlist(const ShortlistRequest& request) {
  using shortlist::kListFiles;
  shortlist::refuse_to_replace_a_search(request.folder);
  const FolderLock lock(request.folder, kListFiles);
  const auto claim = [&](std::size_t i) {
    return OutputFile(lock.folder() / kListFiles[i], request.overwrite);
  };
  OutputFile table = claim(0);
  OutputFile stored = claim(1);
  OutputFile page = claim(2);
  OutputFile zap = claim(3);
  for (const std::string& file : request.marks) read_marks(file);  // a fault is found at once

  Settings settings;
  settings.report.candidates = shortlist::kRowsShown;
  StoredResults results{.provenance = {config_text(settings, "report."), "none"}};
  {
    shortlist::ListMaker maker(shortlist::gather(request.results, request.threads),
                               request.beam_width);
    maker.add_marks(request.marks);
    zap.append(maker.zap_list());
    results.findings = std::move(maker).findings();
  }
  ResultsWriter(stored).finish(results.findings, results.provenance);
  table.append(candidates_csv(results.findings));
  write_report(results.findings, results.provenance, settings.report.candidates, page);
  for (OutputFile* file : {&zap, &stored, &page, &table}) file->publish();
  lock.sync();
  return results;
}

}  // namespace pleat
