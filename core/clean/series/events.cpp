#include "clean/series/events.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "base/maths/likelihood.hpp"
#include "base/maths/moments.hpp"
#include "base/maths/spans.hpp"
#include "clean/series/repeats.hpp"

namespace pleat {
namespace {

/// A steady pulsar may have a few pulses just over the limit, too few to show that they repeat. One
/// that has a pulse this far over has nearly all of them over.
constexpr float kStrongSize = 1.6F;
/// Nodes between two jumps of one event. A longer stretch of one value is a constant run.
constexpr Bounds<Count> kGapWithinEvent{3, 8};
constexpr Count kFewestRepeatingRuns = 32;  // fewer are gaps, however regular
/// The gaps in a suppressed filterbank are filled with the mean already. One sample in so many
/// moves the measured noise by a quarter of a per cent.
constexpr Count kSamplesForHarmlessGap = 200;
constexpr Count kFewestStrays = 12;
constexpr float kSlopeGrowth = 3.5F;
constexpr std::size_t kMostSlopes = 4;  // in one event
constexpr Count kMostJumpsInImpulse = 12;

/// Of one level's jumps, which are in order.
void add_events(std::span<const Jump> jumps, Count samples, std::vector<Event>& events) {
  const int level = jumps.front().level;
  const Count width = ConditioningPlan::node_samples(level);
  const Count gap = level == 0 ? kGapWithinEvent.max : kGapWithinEvent.min;
  using Jumps = std::span<const Jump>;
  // A smooth pulse has no jumps at its top, and ragged ones at its feet. So a gap that is short
  // beside the jumps on either side does not end an event, unless it lies between two pulses.
  const auto are_one = [&](Jumps first, Jumps second) {
    const Count longer =
        std::max(first.back().node - first.front().node, second.back().node - second.front().node);
    const bool is_trough = first.back().size < 0 && second.front().size > 0;
    return second.front().node - first.back().node <= gap + 1 + (is_trough ? 0 : longer / 2);
  };
  std::vector<Jumps> groups;
  for (const Jump& jump : jumps) {
    Jumps own(&jump, 1);
    for (; !groups.empty() && are_one(groups.back(), own); groups.pop_back())
      own = {groups.back().data(), groups.back().size() + own.size()};
    groups.push_back(own);
  }
  for (const Jumps own : groups) {
    // Jumps that go on and on are a train of pulses that this level does not resolve.
    if (std::ssize(own) > kMostJumpsInImpulse &&
        4 * (own.back().node - own.front().node) * width > samples)
      continue;
    const auto [fall, rise] = std::ranges::minmax(own, {}, &Jump::size);
    const float size = std::max(-fall.size, rise.size);
    events.push_back(
        {.samples = {own.front().node * width, std::min((own.back().node + 2) * width, samples)},
         .kind = size >= kStrongSize ? Event::Kind::strong : Event::Kind::faint,
         .is_dip = fall.size < 0 && rise.size > 0 && fall.node < rise.node,
         .is_bump = fall.size < 0 && rise.size > 0 && rise.node < fall.node,
         .size = size});
  }
}

/// From one level to the next, a spike's jump halves and a step's doubles, but a slope's grows
/// eightfold. A slope is only the steepest part of something broader.
void drop_slopes(std::vector<Event>& finer, std::span<const Event> coarser) {
  std::vector<bool> is_slope(finer.size());
  std::size_t first = 0;
  for (const Event& over : coarser) {
    while (first < finer.size() && finer[first].samples.end <= over.samples.begin) ++first;
    std::size_t end = first;
    while (end < finer.size() && finer[end].samples.begin < over.samples.end) ++end;
    if (end - first > kMostSlopes) continue;
    for (std::size_t i = first; i < end; ++i)
      is_slope[i] = is_slope[i] || over.size > kSlopeGrowth * finer[i].size;
  }
  std::vector<Event> kept;
  for (std::size_t i = 0; i < finer.size(); ++i) {
    if (!is_slope[i]) kept.push_back(finer[i]);
  }
  finer = std::move(kept);
}

/// `ends` come first, then as many starts.
std::vector<Event> runs_that_are_gaps(std::span<const Jump> ends) {
  std::vector<Event> runs;
  runs.reserve(ends.size() / 2);
  for (std::size_t i = 0; i < ends.size() / 2; ++i) {
    runs.push_back(
        {.samples = {ends[ends.size() / 2 + i].node, ends[i].node + 1}, .kind = Event::Kind::run});
  }
  if (std::ssize(runs) >= kFewestRepeatingRuns) mark_repeats(runs, 0);
  std::erase_if(runs, [](const Event& run) { return run.repeats; });
  return runs;
}

/// The first of the bumps that overlaps some samples, or null.
const Event* bump_over(const Interval& samples, std::span<const Event> bumps) {
  const auto over = std::ranges::upper_bound(bumps, samples.begin, {},
                                             [](const Event& bump) { return bump.samples.end; });
  return over != bumps.end() && over->samples.begin < samples.end ? &*over : nullptr;
}

/// A constant run at the top of a bump that repeats is a total eclipse, or a pulse that saturates.
void drop_flat_tops(std::vector<Event>& runs, std::vector<Event> bumps, double longest_period) {
  if (runs.empty()) return;
  // Dropouts too may be roughly alike, but eclipses are equally long.
  const auto [shortest, longest] = std::ranges::minmax(
      runs | std::views::transform([](const Event& run) { return run.samples.size(); }));
  mark_repeats(bumps, longest - shortest <= 2 + longest / 10 ? longest_period : 0);
  std::erase_if(runs, [&](const Event& run) {
    const Event* over = bump_over(run.samples, bumps);
    return over != nullptr && over->repeats && over->samples.size() >= run.samples.size();
  });
}

/// The two edges of a flat pulse, such as a transit, look like steps, and noise hides some of them.
/// But at a coarser level each pulse is one larger bump, and those show that they repeat.
void keep_edges_of_pulses(std::span<Event> events, std::vector<Event> bumps,
                          const ConditioningPlan& plan) {
  std::vector<std::pair<Event*, const Event*>> edges;  // each with its bump
  for (Event& event : events) {
    if (event.repeats || event.kind == Event::Kind::run) continue;
    const Event* over = bump_over(event.samples, bumps);
    if (over != nullptr && over->samples.size() >= event.samples.size() && over->size >= event.size)
      edges.emplace_back(&event, over);
  }
  if (edges.empty()) return;
  mark_repeats(bumps, plan.longest_period);
  for (const auto& [edge, bump] : edges) edge->repeats = bump->repeats || plan.keeps_bumps;
}

}  // namespace

std::vector<Event> gather_events(std::vector<Jump> jumps, const ConditioningPlan& plan) {
  std::ranges::sort(jumps, {}, [](const Jump& jump) { return std::pair(jump.level, jump.node); });
  const auto from_level = [&](int level) {
    return std::ranges::lower_bound(jumps, level, {}, &Jump::level);
  };
  std::vector<Event> seen;
  std::vector<Event> finer;
  std::vector<std::vector<Event>> bumps(plan.tested_levels + 1);  // by level
  for (int level = 0; level <= plan.tested_levels; ++level) {
    const std::span own(from_level(level), from_level(level + 1));
    std::vector<Event> coarser;
    if (!own.empty()) add_events(own, plan.shape.samples, coarser);
    std::ranges::copy_if(coarser, std::back_inserter(bumps[level]), &Event::is_bump);
    drop_slopes(finer, coarser);
    seen.insert(seen.end(), finer.begin(), finer.end());
    finer = std::move(coarser);
  }

  std::vector<Event> runs = runs_that_are_gaps({jumps.begin(), from_level(0)});
  for (const std::vector<Event>& own : bumps) drop_flat_tops(runs, own, plan.longest_period);
  Count in_runs = 0;
  for (const Event& run : runs) in_runs += run.samples.size();
  if (!plan.keeps_bumps || in_runs > plan.shape.samples / kSamplesForHarmlessGap)
    seen.insert(seen.begin(), runs.begin(), runs.end());

  // One cause shows at many levels. The finest at which it is strong stands for it, or else the one
  // at which it is largest.
  const auto faint = std::ranges::stable_partition(
      seen, [](const Event& event) { return event.kind != Event::Kind::faint; });
  std::ranges::stable_sort(faint, std::greater(), &Event::size);
  std::map<Count, Event> chosen;  // by end
  for (const Event& event : seen) {
    const auto next = chosen.upper_bound(event.samples.begin);
    if (next == chosen.end() || next->second.samples.begin >= event.samples.end) {
      chosen.emplace_hint(next, event.samples.end, event);
    }
  }
  std::vector<Event> events;
  events.reserve(chosen.size());
  for (const auto& [end, event] : chosen) events.push_back(event);

  // Lost packets come regularly too. They give constant runs, or dips that are too short for that.
  const auto kind_of = [](const Event& event) {
    const bool may_be_lost = event.kind == Event::Kind::run ||
                             (event.is_dip && event.samples.size() <= 2 * kGapWithinEvent.max);
    return may_be_lost ? 2 : event.is_dip ? 1 : 0;
  };
  std::ranges::stable_sort(events, {}, kind_of);
  for (const int kind : {0, 1})
    mark_repeats(std::ranges::equal_range(events, kind, {}, kind_of),
                 kind == 0 ? plan.longest_period : 0);
  std::ranges::sort(events, {}, [](const Event& event) { return event.samples.begin; });
  for (std::vector<Event>& own : bumps) keep_edges_of_pulses(events, std::move(own), plan);
  for (Event& event : events) event.repeats |= plan.keeps_bumps && event.is_bump;
  return events;
}

std::vector<Interval> sides_of(std::span<const Event> events, const NoiseByScale& noise,
                               const ConditioningPlan& plan) {
  const int level = noise.steadiest_level();
  const Count reach =
      level + 1 == plan.tested_levels ? plan.shape.samples : ConditioningPlan::node_samples(level);
  std::vector<Interval> sides;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].repeats) continue;
    const Interval own = events[i].samples;
    const Count first = i == 0 ? 0 : events[i - 1].samples.end;
    const Count last = i + 1 == events.size() ? plan.shape.samples : events[i + 1].samples.begin;
    sides.push_back({std::max(first, own.begin - reach), own.begin});
    sides.push_back({own.end, std::min(last, own.end + reach)});
  }
  return sides;
}

Mending mend_events(std::span<const Event> events, std::span<const BlockMean> sides,
                    const NoiseByScale& noise) {
  Mending mending{.patches = {{}}};
  std::vector<double> levels{0};  // after each patch
  // All are brought to the level nearest to the pivot, as another may be that of a fill value.
  double anchor = 0;
  float nearest = HUGE_VALF;
  // So many that do not repeat are no pulsar's, but the tail of the noise.
  const bool blanks_faint = std::ssize(sides) / 2 >= kFewestStrays;
  for (const Event& event : events) {
    if (event.repeats) continue;
    const BlockMean before = sides[0];
    const BlockMean after = sides[1];
    sides = sides.subspan(2);
    const double rise =
        scaled_difference<double>(before.mean, before.count, after.mean, after.count);
    // A bump may mask a pulse beside it, which would pass for another level. A true step is left
    // for the next round.
    const bool is_step =
        !(event.is_bump && event.kind == Event::Kind::strong) &&
        is_shown_in_series(gain_of(std::abs(rise) / noise.at(noise.steadiest_level())),
                           before.count + after.count);
    // At an end it may be what a filter left, and is at most one pulse.
    const bool is_at_end = before.count == 0 || after.count == 0;
    const bool blanks = event.kind != Event::Kind::faint || blanks_faint || is_at_end;
    if (!blanks && !is_step) continue;
    const Count middle = (event.samples.begin + event.samples.end) / 2;
    mending.patches.push_back({blanks ? event.samples : Interval{middle, middle}});
    levels.push_back(levels.back() + (is_step ? double{after.mean} - before.mean : 0));
    if (is_step && std::min(std::abs(before.mean), std::abs(after.mean)) < nearest) {
      nearest = std::min(std::abs(before.mean), std::abs(after.mean));
      anchor = levels[levels.size() - (nearest == std::abs(after.mean) ? 1 : 2)];
    }
    ++(event.kind == Event::Kind::run ? mending.runs : is_step ? mending.steps : mending.outliers);
  }
  if (mending.patches.size() == 1) return {};

  for (std::size_t i = 0; i < levels.size(); ++i)
    mending.patches[i].offset = static_cast<float>(levels[i] - anchor);
  return mending;
}

bool raise_noise(std::span<const Event> events, Count samples) {
  WeightedMean lengths;  // by the squares of their sizes
  for (const Event& event : events) {
    if (event.kind != Event::Kind::faint) return true;  // it may be the edge of something larger
    lengths.add(static_cast<double>(event.samples.size()), event.size * event.size);
  }
  if (lengths.count == 0) return false;
  const double nodes = static_cast<double>(samples) / lengths.mean();
  const double excess = lengths.count * std::pow(NoiseByScale::jump_sigmas(nodes), 2) / nodes;
  return is_shown_in_series(gain_of_variance(1 + excess, nodes));
}

std::vector<Patch> hide_pulses(const std::vector<Event>& events, Count samples) {
  const auto with_wings = [&](double wing) {
    std::vector<Interval> blanks;
    blanks.reserve(events.size());
    for (const Event& event : events) {
      const auto extra = static_cast<Count>(wing * static_cast<double>(event.samples.size()));
      blanks.push_back(
          {std::max<Count>(event.samples.begin - extra, 0), event.samples.end + extra});
    }
    return united(std::move(blanks));
  };
  const Count covered = total_size(with_wings(0));
  if (covered == 0 || 3 * covered > 2 * samples) return {};
  // Each wing is as long as the event, if that leaves a third of the series.
  const double wing = std::min(
      1.0, static_cast<double>(2 * samples - 3 * covered) / static_cast<double>(6 * covered));
  std::vector<Patch> patches{{}};
  for (const Interval& blank : with_wings(wing)) patches.push_back({blank});
  return patches;
}

}  // namespace pleat
