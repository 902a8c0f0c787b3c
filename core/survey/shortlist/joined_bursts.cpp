#include "survey/shortlist/joined_bursts.hpp"

#include <algorithm>
#include <map>

#include "candidates/bursts/periodic_source.hpp"
#include "candidates/bursts/track.hpp"
#include "survey/shortlist/footprint.hpp"

namespace pleat::shortlist {
namespace {

constexpr Count kFewestBeamsOfAll = 3;  // two may well share a source

/// Seconds after the start of another recording.
double time_after(const BurstSighting& own, const SeriesHeader& other) {
  return (own.header->mjd.value_or(0) - other.mjd.value_or(0)) * kSecondsInDay +
         own.burst.time.value;
}

/// Their DMs must agree, and their sweeps must meet.
bool are_one(const BurstSighting& best, const BurstSighting& other) {
  const Burst& a = best.burst;
  const Burst& b = other.burst;
  const double width = std::max(a.width.value, b.width.value);
  const double more_dm = b.dm.value - a.dm.value;
  const double later = time_after(other, *best.header) - a.time.value;
  const auto [least, most] =
      std::minmax({later, later + more_dm * bursts::widest_sweep(*best.header)});
  return std::abs(more_dm) <= bursts::dm_tolerance(a.dm.error, b.dm.error, width, *best.header) &&
         least < 2 * width && most > -2 * width;
}

/// `snrs` are by beam.
bool is_interference(Count best, const std::map<Count, double>& snrs, const Sky& sky) {
  const double least = kSidelobeShare * snrs.at(best);
  const auto alike =
      std::ranges::count_if(snrs, [&](const auto& own) { return own.second >= least; });
  if (alike >= kFewestBeamsOfAll && alike == sky.beams_with(best)) return true;
  if (!sky.is_resolved(best)) return alike > kMostBeamsOfSource;
  double furthest = 0;
  for (const auto& [beam, snr] : snrs) {
    if (snr >= least && !sky.are_near(best, beam))
      furthest = std::max(furthest, sky.apart(best, beam));
  }
  return furthest > 0 && furthest >= sky.footprint_of(best, snrs);
}

class BurstJoiner {
 public:
  explicit BurstJoiner(const Sky& sky) : sky_(sky) {}

  void add_pointing(std::vector<const BurstSighting*> seen) {
    const SeriesHeader& clock = *seen.front()->header;
    std::multimap<double, const BurstSighting*> left;  // by time
    double reach = 0;
    for (const BurstSighting* own : seen) {
      left.emplace(time_after(*own, clock), own);
      const Burst& burst = own->burst;
      reach = std::max(
          reach, 2 * burst.width.value + bursts::widest_sweep(*own->header) *
                                             bursts::dm_tolerance(burst.dm.error, burst.dm.error,
                                                                  burst.width.value, *own->header));
    }
    std::ranges::stable_sort(seen, std::greater(),
                             [](const BurstSighting* own) { return own->burst.snr; });
    for (const BurstSighting* best : seen) {
      const double time = time_after(*best, clock);
      const auto [first, end] = left.equal_range(time);
      if (std::none_of(first, end, [&](const auto& own) { return own.second == best; })) continue;
      std::vector<const BurstSighting*> same;
      for (auto own = left.lower_bound(time - reach);
           own != left.end() && own->first <= time + reach;) {
        const BurstSighting* other = own->second;
        const bool joins =
            other == best || (other->search != best->search && are_one(*best, *other));
        if (joins) same.push_back(other);
        own = joins ? left.erase(own) : std::next(own);
      }
      add_event(*best, std::move(same));
    }
  }

  std::vector<BurstSighting> rows() && {
    std::ranges::stable_sort(rows_, {}, [](const BurstSighting& own) {
      return std::pair(own.burst.is_flagged(), -own.burst.snr);
    });
    return std::move(rows_);
  }

 private:
  void add_event(const BurstSighting& best, std::vector<const BurstSighting*> same) {
    if (std::ranges::all_of(same,
                            [](const auto* own) { return own->burst.verdict.has(Flag::noise); }))
      return;
    std::ranges::stable_sort(same, std::greater(), [](const auto* own) { return own->burst.snr; });
    std::map<Count, double> snrs;
    std::vector<std::string_view> names;
    for (const BurstSighting* own : same) {
      if (snrs.emplace(own->beam, own->burst.snr).second)
        names.emplace_back(own->header->observation);
    }
    Burst& row = rows_.emplace_back(best).burst;
    row.sightings = std::ssize(names);
    row.seen_in = seen_in_text(names);
    if (is_interference(best.beam, snrs, sky_))
      row.verdict = row.verdict.without(Flag::undispersed).with(Reason::far_beams);
  }

  const Sky& sky_;
  std::vector<BurstSighting> rows_;
};

}  // namespace

std::vector<BurstSighting> join_bursts(const Gathered& all, const Sky& sky) {
  std::map<Count, std::vector<const BurstSighting*>> by_pointing;
  for (const BurstSighting& own : all.bursts)
    by_pointing[sky.pointing_of(own.beam)].push_back(&own);
  BurstJoiner joiner(sky);
  for (auto& [pointing, seen] : by_pointing) joiner.add_pointing(std::move(seen));
  return std::move(joiner).rows();
}

}  // namespace pleat::shortlist
