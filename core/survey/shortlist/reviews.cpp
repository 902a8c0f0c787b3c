#include "survey/shortlist/reviews.hpp"

#include <filesystem>
#include <map>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"

namespace pleat::shortlist {
namespace {

constexpr double kMarkedShare = 1e-5;  // of a period, that a spreadsheet may have rounded off

bool is_about(const Mark& mark, const SeriesHeader& header) {
  return (mark.file.empty() || mark.file == header.path || mark.file == printable(header.path)) &&
         std::abs(header.dm.value_or(0) - mark.dm) < 0.01;
}

}  // namespace

std::vector<Review> read_reviews(const std::vector<std::string>& files) {
  std::vector<Review> reviews;
  std::set<std::string> typed;
  std::map<std::string, std::set<std::string>> by_stem;
  for (const std::string& file : files) {
    reviews.push_back({file, read_marks(file)});
    for (const Mark& mark : reviews.back().marks) typed.insert(mark.reviewer);
    by_stem[std::filesystem::path(file).stem()].insert(file);
  }
  for (Review& review : reviews) {
    const std::string stem = std::filesystem::path(review.file).stem();
    std::string name = by_stem[stem].size() > 1 ? review.file : stem;
    while (typed.contains(name)) name += " (2)";
    for (Mark& mark : review.marks) {
      if (mark.reviewer.empty()) mark.reviewer = name;
      std::ranges::replace(mark.reviewer, ';', ',');
    }
  }
  return reviews;
}

std::vector<Mark> stored_marks(const Findings& list) {
  std::vector<Mark> marks;
  for (const Candidate& row : list.candidates) {
    const SeriesHeader& header = list.header(row.series);
    for (const std::string_view entry : split(row.listing.marks, ";")) {
      const std::size_t colon = entry.rfind(": ");
      if (colon == std::string_view::npos) continue;
      marks.push_back({std::string(entry.substr(colon + 2)), std::string(entry.substr(0, colon)),
                       header.path, row.peak.period, header.dm.value_or(0), header.observation});
    }
  }
  return marks;
}

Count add_marks(std::span<const Review> reviews, std::span<const Signal> signals,
                std::deque<Sighting>& sightings) {
  std::multimap<double, std::pair<Count, const SeriesHeader*>> by_period;
  for (Count i = 0; i < std::ssize(signals) && !reviews.empty(); ++i) {
    for (const Count seen : signals[i].sightings)
      by_period.insert({sightings[seen].candidate.peak.period, {i, &sightings[seen].header}});
  }
  std::map<Count, std::map<std::string, std::string>> verdicts;  // by signal, then by reviewer
  Count all_lost = 0;
  for (const Review& review : reviews) {
    Count lost = 0;
    for (const Mark& mark : review.marks) {
      // Beams in different folders may have files of one name.
      std::optional<Count> signal;
      for (auto own = by_period.lower_bound(mark.period * (1 - kMarkedShare));
           own != by_period.end() && own->first <= mark.period * (1 + kMarkedShare); ++own) {
        const auto [index, header] = own->second;
        if (is_about(mark, *header) && (!signal || header->observation == mark.observation))
          signal = index;
      }
      if (signal) verdicts[*signal][mark.reviewer] = mark.mark;
      lost += signal ? 0 : 1;
    }
    if (lost > 0)
      log::warning("{}: {} of its marks are of no candidate in this list", review.file, lost);
    all_lost += lost;
  }
  for (const auto& [signal, by_reviewer] : verdicts) {
    Listing& listing = sightings[signals[signal].sightings.front()].candidate.listing;
    for (const auto& [reviewer, mark] : by_reviewer) {
      listing.marks += fmt::format("{}{}: {}", listing.marks.empty() ? "" : "; ", reviewer, mark);
      listing.mark = listing.mark.empty() || listing.mark == mark ? mark : "disputed";
    }
  }
  return all_lost;
}

}  // namespace pleat::shortlist
