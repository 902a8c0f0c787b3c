#include "search/inputs/following.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/log.hpp"
#include "config/sites.hpp"
#include "timing/dispersion.hpp"
#include "timing/resampling.hpp"

namespace pleat {
namespace {

/// Of a phase bin, as for the nearest trial of an acceleration.
constexpr double kHarmlessSmearing = 0.5;

/// The greatest acceleration of a way in which we move, in m/s^2, and the light-seconds across it.
struct Circling {
  double accel;
  double across;

  [[nodiscard]] double smearing(double duration) const {
    return std::min(accel / accel_for_offset(1, duration), across);
  }
};
constexpr Circling kRoundTheSun{0.0062, 1000};
constexpr Circling kRotation{0.034, 0.043};
constexpr Circling kLowOrbit{8.7, 0.047};

/// A local ephemeris holds for the data that it came from, and for others of that day.
bool is_local_to(const TimingModel* model, const SeriesHeader& header) {
  return model != nullptr && model->is_local &&
         std::abs(model->epoch - header.mjd.value_or(kUndatedMjd)) <
             1 + header.shape.duration() / kSecondsInDay;
}

/// The ephemeris's DM is the pulsar's own, whatever the series was dedispersed at.
double lag_under(const TimingModel* model, const SeriesHeader& header) {
  if (model == nullptr || is_local_to(model, header) ||
      (model->orbit.period == 0 && model->f0 == 0))
    return 0;
  return dispersion_lag(header, model->dm.value_or(header.dm.value_or(0)));
}

/// What a header and the settings say of where and when a series was recorded.
class Circumstances {
 public:
  Circumstances(const SeriesHeader& header, const std::string& site, const TimingModel* model)
      : header_(header),
        model_(model),
        position_(model != nullptr && model->position
                      ? at_epoch(*model, header.mjd.value_or(model->epoch)).position
                      : header.position),
        site_(header.is_geocentric ? Site()
              : site.empty()       ? site_named(header.telescope)
                                   : parse_site(site)),
        // SIGPROC's programs leave the key out of topocentric data.
        is_topocentric_(header.barycentric ? !*header.barycentric
                                           : !site.empty() || header.format == "sigproc"),
        is_dated_(header.mjd > kDatedMjds.min && header.mjd < kDatedMjds.max),
        is_local_(is_local_to(model, header)) {}

  [[nodiscard]] bool is_local() const { return is_local_; }

  /// Whether the Earth's orbit, at least, can be taken out.
  [[nodiscard]] bool can_follow_earth() const {
    return is_topocentric_ && is_dated_ && position_ && !is_local_;
  }
  [[nodiscard]] bool is_exact() const {
    return header_.barycentric == true ? is_dated_ : can_follow_earth() && site_;
  }

  [[nodiscard]] KnownMotion motion() const {
    const double mjd = header_.mjd.value_or(kUndatedMjd);
    const double duration = header_.shape.duration();
    std::optional<Barycentre> earth;
    if (can_follow_earth())
      earth.emplace(site_.value_or(Site()), *position_, mjd, duration,
                    model_ != nullptr ? model_->drift : Position());
    return {mjd, duration, std::move(earth), model_ != nullptr ? *model_ : TimingModel(),
            lag_under(model_, header_)};
  }

  /// Seconds, at most, that cannot be taken out.
  [[nodiscard]] double smearing_left(bool follows) const {
    if (header_.barycentric == true || is_exact() || is_local_) return 0;
    const double duration = header_.shape.duration();
    return (header_.is_from_spacecraft ? kLowOrbit : kRotation).smearing(duration) +
           (follows && can_follow_earth() ? 0 : kRoundTheSun.smearing(duration));
  }

  /// As SeriesHeader::site.
  [[nodiscard]] std::string site_code() const {
    if (header_.barycentric == true) return std::string(kBarycentreCode);
    if (header_.is_geocentric) return std::string(kGeocentreCode);
    return is_topocentric_ && site_ ? site_->code : "";
  }

  void require_for_toas() const {
    if (!is_dated_) throw InputError("has no date, which arrival times need");
    if (!site_code().empty() || is_exact()) return;
    throw InputError("cannot give arrival times, as {}", hindrance());
  }

  /// Its date must be exact.
  void move_to_geocentre(std::span<Toa> toas) const {
    const auto from = [&](const Site& site) {
      return Barycentre(site, position_.value(), header_.mjd.value(), header_.shape.duration());
    };
    const Barycentre own = from(site_.value());
    const Barycentre centre = from(Site());
    for (Toa& toa : toas) {
      const double at_barycentre = toa.time + own.delay(toa.time);
      for (int round = 0; round < 2; ++round) toa.time = at_barycentre - centre.delay(toa.time);
    }
  }

  /// Why not.
  [[nodiscard]] std::string hindrance() const {
    if (is_local_) return "the ephemeris is in the frame of the data, and not barycentric";
    if (header_.is_from_spacecraft)
      return "the times are not barycentric; correct them with the mission's own tool";
    std::vector<std::string> missing;
    if (!site_) missing.emplace_back("site (give --site)");
    if (!position_) missing.emplace_back("position (give --position)");
    if (!is_dated_) missing.emplace_back("date");
    if (missing.empty())
      return "the file does not say whether it is barycentric; if not, give --site";
    return fmt::format("barycentring lacks the {}", fmt::join(missing, " and the "));
  }

  /// An ephemeris is of no use without the date, nor with times of some other frame.
  void require_for_ephemeris() const {
    if (is_local_) return;
    const bool changes = model_->orbit.period > 0 || model_->f1 != 0 || model_->f2 != 0;
    if (changes && !is_dated_) throw InputError("has no date, which the ephemeris needs");
    if (is_topocentric_ && !can_follow_earth())
      throw InputError("cannot follow an ephemeris, as {}", hindrance());
  }

 private:
  const SeriesHeader& header_;
  const TimingModel* model_;
  std::optional<Position> position_;
  std::optional<Site> site_;
  bool is_topocentric_;
  bool is_dated_;
  bool is_local_;
};

const TimingModel* model_of(const Observation& observation) {
  return observation.ephemeris ? &*observation.ephemeris : nullptr;
}

bool is_recorded_alike(const SeriesHeader& a, const SeriesHeader& b, const TimingModel* model) {
  const auto facts = [&](const SeriesHeader& own) {
    return std::tuple(own.mjd, own.shape, own.barycentric, own.telescope, own.format, own.position,
                      own.is_points(), own.is_geocentric, lag_under(model, own));
  };
  return facts(a) == facts(b);
}

class Follower {
 public:
  Follower(const Observation& observation, double finest_bin)
      : settings_(observation.settings),
        model_(model_of(observation)),
        harmless_(kHarmlessSmearing * finest_bin),
        is_asked_(model_ != nullptr || settings_.barycentre == true),
        may_follow_(is_asked_ || !settings_.barycentre) {}

  void follow(SeriesHeader& header) {
    const Circumstances known(header, settings_.site, model_);
    header.site = known.site_code();
    if (model_ != nullptr) known.require_for_ephemeris();
    if (settings_.barycentre == true && header.barycentric != true && !known.is_exact())
      throw InputError("{}", known.hindrance());

    const bool follows = is_asked_ || (may_follow_ && !header.is_from_spacecraft);
    if (model_ != nullptr || known.can_follow_earth() || known.is_exact()) {
      const KnownMotion motion = known.motion();
      if (known.is_exact() || (model_ != nullptr && header.mjd && !known.is_local()))
        header.dating = motion.dating();
      if (follows && (model_ != nullptr || known.can_follow_earth())) take_out(motion, header);
      // What is found then holds in no frame but the barycentre's.
      if (header.has_known_delays && known.can_follow_earth() && !header.dating) {
        header.dating = motion.dating();
        header.dating->lacks_site = true;
      }
    }
    if (model_ != nullptr && model_->is_local && !known.is_local()) {
      warn_once(
          header,
          "the ephemeris is in the frame of data of another date, and is taken as barycentric");
    }
    if (const double left = known.smearing_left(follows); may_follow_ && left > harmless_) {
      warn_once(header, known.hindrance(),
                fmt::format("the telescope's motion may smear pulses by {:.2g} s, and ", left));
    }
  }

 private:
  void warn_once(const SeriesHeader& header, const std::string& cause, std::string_view lead = "") {
    if (warned_.insert(cause).second) log::warning("{}: {}{}", header.path, lead, cause);
  }

  void take_out(const KnownMotion& motion, SeriesHeader& header) {
    if (header.is_points()) {
      header.clock = motion.clock();
      header.has_known_delays = true;
      return;
    }
    KnownDelays delays = motion.delays();
    const double smearing = smearing_of(delays, header.shape.duration());
    if (!is_asked_ && smearing <= harmless_) return;
    if (!std::exchange(has_told_, true)) {
      log::info("following {}, which would smear pulses by {:.2g} s",
                model_ != nullptr ? "the ephemeris" : "the Earth's motion", smearing);
    }
    header.followed = motion_like(delays, header.shape.duration());
    header.delays = std::make_shared<KnownDelays>(std::move(delays));
    header.has_known_delays = true;
  }

  const Settings& settings_;
  const TimingModel* model_;
  double harmless_;  // seconds
  bool is_asked_;
  bool may_follow_;
  bool has_told_ = false;
  std::set<std::string> warned_;
};

/// The runs that resampling has room for.
void limit_rates(const Observation& observation, ScheduledGroup& group) {
  double known = 0;
  for (const Count series : group.series) {
    if (const auto& delays = observation.inputs[series].value().delays) {
      known = std::max(known, delays->greatest_rate);
      group.has_known_delays = true;
    }
  }
  for (const Motion& motion : group.motions) {
    const bool is_limited = motion.is_parabolic() && known == 0;
    if (!is_limited && known + greatest_rate(motion, group.duration) > kMaxFrequencyDrift / 2) {
      throw LimitError("these motions change the period by over {:g}%, which is the limit",
                       100 * kMaxFrequencyDrift / 2);
    }
  }
}

void point_to_stack(const Observation& observation) {
  const SeriesHeader* first = nullptr;
  for (const std::optional<SeriesHeader>& header : observation.inputs) {
    if (!header || !header->mjd || header->is_points()) continue;
    if (first == nullptr) first = &*header;
    // Dispersion and the barycentre move the starts of one observation's series by minutes.
    const double apart = std::abs(*header->mjd - first->mjd.value()) * kSecondsInDay;
    if (apart < std::max(first->shape.duration(), 1200.0)) continue;
    return log::warning(
        "{} and {} are of different dates, and each is searched by itself; `pleat stack` adds up "
        "their evidence",
        first->path, header->path);
  }
}

}  // namespace

void follow_source(Observation& observation, double finest_bin) {
  if (observation.settings.orbit && observation.ephemeris &&
      observation.ephemeris->orbit.period > 0) {
    throw InputError("{}: has an orbit, and a second one cannot be searched for",
                     observation.settings.par);
  }
  Follower follower(observation, finest_bin);
  const SeriesHeader* last = nullptr;
  for (std::optional<SeriesHeader>& header : observation.inputs) {
    if (!header) continue;
    if (last != nullptr && is_recorded_alike(*last, *header, model_of(observation))) {
      header->site = last->site;
      header->dating = last->dating;
      header->delays = last->delays;
      header->clock = last->clock;
      header->has_known_delays = last->has_known_delays;
      header->followed = last->followed;
    } else {
      naming_file(header->path, [&] { follower.follow(*header); });
    }
    last = &*header;
  }
  naming_file(observation.files.front(), [&] {
    for (ScheduledGroup& group : observation.groups) limit_rates(observation, group);
  });
  point_to_stack(observation);
}

double period_of_ephemeris(const Observation& observation) {
  const SeriesHeader& header = observation.inputs.front().value();
  const Circumstances known(header, observation.settings.site, model_of(observation));
  naming_file(header.path, [&] { known.require_for_ephemeris(); });
  return known.motion().apparent_period();
}

void require_toa_site(const Observation& observation) {
  const SeriesHeader& header = observation.inputs.front().value();
  const Circumstances known(header, observation.settings.site, model_of(observation));
  naming_file(header.path, [&] { known.require_for_toas(); });
}

std::string place_toas(const Observation& observation, std::span<Toa> toas) {
  const SeriesHeader& header = observation.inputs.front().value();
  if (!header.site.empty()) return header.site;
  log::info("timing programs have no name for this site, so the times are at the Earth's centre");
  Circumstances(header, observation.settings.site, model_of(observation)).move_to_geocentre(toas);
  return std::string(kGeocentreCode);
}

std::optional<Dating> dating_of(const SeriesHeader& header) {
  const Circumstances known(header, "", nullptr);
  return known.is_exact() ? std::optional(known.motion().dating()) : std::nullopt;
}

}  // namespace pleat
