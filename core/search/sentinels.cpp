#include "search/sentinels.hpp"

#include <numbers>
#include <set>

#include "search/group_run.hpp"

namespace pleat {
namespace {

constexpr Count kSentinelSpacing = 32;  // DMs, on average, unless the first look leaves more out
/// Hum comes and goes with DM, so one sentinel on a side may lie in a null.
constexpr Count kSentinelsOnSide = 2;
/// With fewer DMs they would save little.
constexpr Count kFewestWatched = 4 * kSentinelSpacing;
constexpr float kMostNoiseChange = 0.01F;

}  // namespace

Sentinels::Sentinels(const Residual& residual, const RangeGroup& group, Conditioner& conditioner,
                     Measured& measured, Count trials)
    : residual_(residual), group_(group), conditioner_(conditioner), measured_(measured) {
  const Count count = std::ssize(group.series);
  const Count spacing = std::max(kSentinelSpacing, look_stride(count));
  ahead_ = trials / std::ssize(group.motions) / spacing;
  if (trials == 0 || !residual.keeps_bumps() || conditioner.is_idle() || count < kFewestWatched)
    return;
  // Uneven steps cannot keep pace with those nulls.
  for (Count member = 0; member < count - 1;) {
    members_.push_back(member);
    const double share = std::fmod(std::numbers::phi * static_cast<double>(members_.size()), 1);
    member += std::llround((0.5 + share) * static_cast<double>(spacing));
  }
  members_.push_back(count - 1);
}

Interval Sentinels::about(Count member) const {
  const Count next = std::ranges::upper_bound(members_, member) - members_.begin();
  return {std::max<Count>(next - kSentinelsOnSide, 0),
          std::min(next + kSentinelsOnSide, std::ssize(members_))};
}

void Sentinels::measure_about(std::span<const Count> members, SeriesBank& bank, Count rows) {
  const std::scoped_lock lock(measured_.mutex);
  std::set<Count> wanted;
  for (const Count member : members) {
    const Interval places = about(member);
    for (Count place = places.begin; place < places.end; ++place) {
      if (!measured_.by_place.contains(place)) wanted.insert(place);
    }
  }
  if (wanted.empty()) return;
  const Count last = std::min(*wanted.rbegin() + ahead_, std::ssize(members_) - 1);
  for (Count place = *wanted.rbegin() + 1; place <= last; ++place) {
    if (!measured_.by_place.contains(place)) wanted.insert(place);
  }

  for (auto first = wanted.begin(); first != wanted.end();) {
    std::vector<Count> own;
    for (auto place = first; place != wanted.end() && std::ssize(own) < rows; ++place)
      own.push_back(members_[*place]);
    const std::vector<MadeSeries> made = residual_.fill(group_, own, bank, 1);
    for (Conditioned& series : pleat::condition(conditioner_, made, bank))
      measured_.by_place.insert_or_assign(*first++, std::move(series));
  }
}

const Conditioned* Sentinels::like(Count member) const {
  const Interval places = about(member);
  if (places.size() == 0) return nullptr;
  const std::scoped_lock lock(measured_.mutex);
  const Conditioned& middle = measured_.by_place.at((places.begin + places.end - 1) / 2);
  for (Count place = places.begin; place < places.end; ++place) {
    const Conditioned& own = measured_.by_place.at(place);
    if (!own.was_fit || own.scale.skew != 0 ||
        std::abs(own.scale.noise - middle.scale.noise) > kMostNoiseChange * middle.scale.noise)
      return nullptr;
  }
  return &middle;
}

std::vector<Conditioned> Sentinels::condition(std::span<const Count> members,
                                              std::span<const MadeSeries> made, SeriesBank& bank) {
  std::vector<Conditioned> results;
  std::vector<Count> rows;
  for (Count row = 0; row < std::ssize(members); ++row) {
    if (const Conditioned* sentinel = like(members[row])) {
      // Gaps stay as the store fills them, which is with the mean.
      Condition& own = results.emplace_back(*sentinel).condition.value();
      own = {.missing = own.missing, .gaps = own.gaps};
    } else {
      results.push_back({made[row].scale});
      rows.push_back(row);
    }
  }
  conditioner_.apply(bank, std::move(rows), results);
  return results;
}

}  // namespace pleat
