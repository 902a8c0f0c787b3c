#include "survey/shortlist/shortlist.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "base/errors.hpp"
#include "config/config.hpp"
#include "results/candidates_csv.hpp"
#include "results/ephemeris.hpp"
#include "results/report/report.hpp"
#include "run/journal.hpp"
#include "survey/beams.hpp"
#include "survey/shortlist/joined_bursts.hpp"

namespace pleat {
namespace shortlist {
namespace {

constexpr Count kRowsShown = 10'000;
constexpr Count kFlaggedWithFolds = 1000;
constexpr double kMostZapped = 32;  // harmonics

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
      return std::tuple(own.standing() == 2, !own.known.empty(), own.standing(),
                        -own.listing.evidence);
    });
  }

  Count mark(std::span<const Review> reviews) {
    return add_marks(reviews, signals_, all_.sightings);
  }

  /// In PRESTO's form, which --zap reads.
  [[nodiscard]] std::string zap_list() {
    std::string text =
        "# Periods that came in beams far apart, or in unrelated pointings.\n# Hz  width in Hz\n";
    for (const Signal& signal : signals_) {
      if (!signal.interference) continue;
      const Sighting& best = best_of(signal);
      const double frequency = best_ephemeris(best.candidate, best.header).frequency;
      const double harmonics = std::clamp(1 / best.candidate.peak.duty_cycle(), 1.0, kMostZapped);
      text += fmt::format("# {:.7g} s, {} sightings\n", 1 / frequency,
                          best.candidate.listing.sightings);
      for (int k = 1; k <= harmonics; ++k)
        text += fmt::format("{:.9g} {:.3g}\n", k * frequency, 2 * k * frequency_tolerance(best));
    }
    return text;
  }

  [[nodiscard]] BeamLayout layout(std::optional<double> beam_width) {
    BeamLayout layout;
    for (Count beam = 0; beam < std::ssize(all_.beams); ++beam) {
      const double known = beam_width.value_or(all_.beams[beam].width);
      const double spacing = sky_.spacing_around(beam);
      layout.pointings.push_back(sky_.pointing_of(beam));
      layout.widths.push_back(known > 0 ? known : spacing > 0 ? spacing : kUsualBeamWidth);
    }
    for (const Count i : order_) layout.beams.push_back(best_of(signals_[i]).beam);
    return layout;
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
    add_bursts(ranks, found);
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
    std::set<Count> beams;
    std::set<Count> exposures;
    double power = 0;
    for (const Count place : signal.sightings) {
      const Sighting& own = all_.sightings[place];
      if (row.known.empty()) row.known = own.candidate.known;
      if (!beams.insert(own.beam).second) continue;
      if (exposures.insert(all_.beams[own.beam].exposure).second)
        power += std::pow(strength_of(own.candidate), 2);
      names.emplace_back(own.header.observation);
      if (std::ranges::count(signal.near, place) > 0) near.push_back(&own);
    }
    row.listing = {std::sqrt(power), std::ssize(beams), seen_in_text(names)};
    row.harmonic = signal.harmonic;
    if (signal.interference || signal.is_in_one_place)
      row.verdict = row.verdict.without(Flag::undispersed);
    if (signal.interference) {
      row.verdict = row.verdict.with(*signal.interference);
    } else if (best.header.position && near.size() > 1) {
      best.header.position = mean_position(near);
    }
  }

  /// `ranks` are by signal.
  void add_bursts(std::span<const Count> ranks, Findings& found) const {
    found.burst_search = all_.burst_search;
    std::map<std::pair<Count, Count>, Count> sources;  // by search, and the rank there
    for (std::size_t i = 0; i < signals_.size() && !all_.bursts.empty(); ++i) {
      for (const Count place : signals_[i].sightings)
        sources[{all_.sightings[place].search, all_.sightings[place].rank}] = ranks[i];
    }
    std::vector<BurstSighting> rows = join_bursts(all_, sky_);
    found.bursts.reserve(rows.size());
    std::map<Count, std::vector<std::pair<Count, BurstView*>>> by_search;
    for (BurstSighting& own : rows) {
      Burst& row = found.bursts.emplace_back(std::move(own.burst));
      row.candidate = sources[{own.search, row.candidate}];
      row.series = std::ssize(found.inputs);
      found.inputs.emplace_back(*own.header);
      if (std::ssize(found.bursts) <= kMostBursts)
        by_search[own.search].emplace_back(own.rank, &row.view);
    }
    for (const auto& [search, wanted] : by_search) read_views(all_.searches[search].path, wanted);
  }

  void fetch_folds() {
    std::map<Count, std::vector<std::pair<Count, Refinement*>>> by_search;
    Count flagged = 0;
    for (Count i = 0; i < std::min(kRowsShown, std::ssize(order_)); ++i) {
      Sighting& best = best_of(signals_[order_[i]]);
      if (best.candidate.is_flagged() && ++flagged > kFlaggedWithFolds) break;
      if (auto& refined = best.candidate.refined)
        by_search[best.search].emplace_back(best.rank, &*refined);
    }
    for (const auto& [search, wanted] : by_search) read_folds(all_.searches[search].path, wanted);
  }

  Gathered all_;
  Sky sky_;
  std::vector<Signal> signals_;
  std::vector<Count> order_;  // of the signals, as they are listed
};

/// It may lie beside a list's summary and journal.
void refuse_to_replace_a_search(const std::string& folder) {
  bool has_search = holds_file(folder, "prepfold.txt");
  if (const SavedWork saved = read_journal(folder); saved.identity)
    has_search |= saved.identity->listed.empty();
  if (!has_search) return;
  throw InputError("{}: holds the results of a search; write the short list to another folder",
                   folder);
}

}  // namespace
}  // namespace shortlist

Shortlist join_results(const ShortlistRequest& request,
                       std::span<const shortlist::Review> reviews) {
  Settings settings;
  settings.report.candidates = shortlist::kRowsShown;
  Shortlist list{{.provenance = {config_text(settings, "report."), "none"}}};
  shortlist::ListMaker maker(shortlist::gather(request.results, request.folder, request.threads),
                             request.beam_width);
  list.lost_marks = maker.mark(reviews);
  list.zap_list = maker.zap_list();
  if (request.candyjar) list.layout = maker.layout(request.beam_width);
  list.results.findings = std::move(maker).findings();
  return list;
}

void publish_shortlist(const Shortlist& list, FileSet& files) {
  const auto& [findings, provenance] = list.results;
  files.file("recurring.zaplist").append(list.zap_list);
  ResultsWriter(files.file("results.h5")).finish(findings, provenance);
  files.file(kCandidatesFile).append(candidates_csv(findings));
  if (findings.burst_search) files.file(kBurstsFile).append(bursts_csv(findings));
  write_report(findings, provenance, shortlist::kRowsShown, files.folder(), "report.html", files);
  files.publish();
}

StoredResults make_shortlist(const ShortlistRequest& request) {
  shortlist::refuse_to_replace_a_search(request.folder);
  const FolderLock lock(request.folder, result_files().single);
  FileSet files(request.folder, result_files(), request.overwrite);
  Shortlist list = join_results(request, shortlist::read_reviews(request.marks));
  if (request.candyjar)
    shortlist::add_candyjar(list.results.findings, list.layout, request.threads, files);
  publish_shortlist(list, files);
  return std::move(list.results);
}

}  // namespace pleat
