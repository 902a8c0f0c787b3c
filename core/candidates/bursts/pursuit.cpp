#include "candidates/bursts/pursuit.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"
#include "candidates/bursts/burst_fit.hpp"

namespace pleat::bursts {
namespace {

constexpr Count kFittedAtOnce = 64;
constexpr int kMostCutouts = 4;         // of one hit
constexpr double kCoaddsInWidth = 3;    // at least
constexpr double kFwhmOfBoxcar = 0.84;  // of the Gaussian that it suits best
constexpr double kHarmlessShare = 0.2;  // of a hit's S/N

/// Whether a burst stays in while a hit is fitted: it gives little to that, but would hide it.
bool is_left_in(const Track& burst, const Track& hit) {
  const double share = burst.snr_in(hit) / hit.snr;
  return share > 0 && share <= kHarmlessShare && burst.width > hit.width;
}

class Pursuit {
 public:
  Pursuit(std::vector<BurstHit> hits, const Residual& residual)
      : residual_(residual),
        observation_(residual.observation()),
        search_(observation_.bursts.value()),
        hits_(std::move(hits)),
        states_(hits_.size()),
        by_time_(hits_.size()) {
    std::ranges::stable_sort(hits_, std::greater(), &BurstHit::snr);
    for (const BurstHit& hit : hits_) {
      const Track& own = tracks_.emplace_back(Track::of(hit, header(hit)));
      dms_ = {std::min(dms_.min, own.dm), std::max(dms_.max, own.dm)};
      widest_ = std::max(widest_, own.width);
    }
    std::iota(by_time_.begin(), by_time_.end(), 0);
    std::ranges::sort(by_time_, {}, [&](Count i) { return hits_[i].time; });
  }

  void accept(const Track& track) {
    accepted_.push_back(track);
    settle_by(track, 0);
  }

  std::vector<Burst> run(Count most_fits) && {
    for (Count fitted = 0; fitted < most_fits;) {
      std::vector<Job> jobs = next_jobs();
      if (jobs.empty()) break;
      fitted += std::ssize(jobs);
      focus(jobs);
      const Count earlier = std::ssize(accepted_);
      for (Job& job : jobs) conclude(job, earlier);
    }
    return std::move(bursts_);
  }

 private:
  enum class State : std::uint8_t { open, waiting, settled };

  struct Job {
    Count hit = 0;
    bool was_fitted = false;
    std::optional<BurstFit> fit;
  };

  [[nodiscard]] const SeriesHeader& header(const BurstHit& hit) const {
    return observation_.inputs[hit.series].value();
  }

  /// Calls visit(place) for the hits that may cross the track.
  void for_each_near(const Track& track, const auto& visit) const {
    const auto time_of = [&](Count i) { return hits_[i].time; };
    const double first = track.times_at(dms_.max, {0, track.lags.max}).min - widest_;
    const double last = track.times_at(dms_.min, {0, track.lags.max}).max + widest_;
    for (auto own = std::ranges::lower_bound(by_time_, first, {}, time_of);
         own != by_time_.end() && time_of(*own) <= last; ++own) {
      if (states_[*own] != State::settled) visit(*own);
    }
  }

  void settle_by(const Track& track, double least_width) {
    for_each_near(track, [&](Count i) {
      if (tracks_[i].width >= least_width && track.explains(tracks_[i], search_.snr_min))
        states_[i] = State::settled;
    });
  }

  /// The brightest hits that are left, but for those that cross one of them, which wait for its
  /// fit.
  std::vector<Job> next_jobs() {
    std::ranges::replace(states_, State::waiting, State::open);
    std::vector<Job> jobs;
    for (Count i = 0; i < std::ssize(hits_) && std::ssize(jobs) < kFittedAtOnce; ++i) {
      if (states_[i] != State::open) continue;
      jobs.push_back({i});
      states_[i] = State::settled;
      for_each_near(tracks_[i], [&](Count other) {
        if (tracks_[i].snr_in(tracks_[other]) > 0) states_[other] = State::waiting;
      });
    }
    return jobs;
  }

  [[nodiscard]] SweptPulse guess_for(const Job& job) const {
    const Track& hit = tracks_[job.hit];
    return job.fit ? job.fit->pulse : SweptPulse{hit.time, hit.dm, kFwhmOfBoxcar * hit.width};
  }

  /// A burst may lie beyond the DMs that the data can be cut at. The rest of its sweep must then
  /// fit.
  [[nodiscard]] CutoutRequest request_for(const Job& job) const {
    const BurstHit& hit = hits_[job.hit];
    const SweptPulse pulse = guess_for(job);
    const double dm =
        observation_.is_filterbank() ? std::min(pulse.dm, observation_.most_dm) : pulse.dm;
    const double sweep = (pulse.dm - dm) * widest_sweep(header(hit));
    return {hit.series, dm, pulse.time,
            std::max(pulse.width / kCoaddsInWidth, 5 * sweep / CutoutRequest::kCoadds)};
  }

  void focus(std::span<Job> jobs) const {
    for (int round = 0; round < kMostCutouts; ++round) {
      std::vector<Job*> blurred;
      std::vector<CutoutRequest> requests;
      std::vector<Track> known;  // of each job, so far
      for (Job& job : jobs) {
        known.push_back(job.fit ? Track::of(job.fit->burst, header(hits_[job.hit]))
                                : tracks_[job.hit]);
        if (job.was_fitted && !(job.fit && job.fit->is_out_of_focus)) continue;
        blurred.push_back(&job);
        requests.push_back(request_for(job));
      }
      if (requests.empty()) return;
      std::vector<Cutout> cutouts = residual_.cut(requests);
      parallel_for(std::ssize(blurred), residual_.machine().threads, [&](Count i, int) {
        fit(*blurred[i], std::span(known).first(blurred[i] - jobs.data()), cutouts[i]);
      });
    }
  }

  /// Brighter pulses would raise its flanks, whether they have been fitted or are so now.
  void fit(Job& job, std::span<const Track> brighter_jobs, Cutout& cutout) const {
    for (const std::span<const Track> brighter : {brighter_jobs, std::span(accepted_)}) {
      for (const Track& own : brighter) {
        if (!is_left_in(own, tracks_[job.hit])) own.hide_in(cutout);
      }
    }
    // A first fit may gain from a better cutout.
    job.fit = fit_burst(cutout, guess_for(job), search_.snr_min - 1);
    job.was_fitted = true;
  }

  /// Those that were accepted from place `earlier` on were not hidden from its fit.
  void conclude(Job& job, Count earlier) {
    const BurstHit& hit = hits_[job.hit];
    if (!job.fit || job.fit->burst.snr < search_.snr_min) {
      // The same samples would fail in the series beside it too, but a sharper pulse may lie there.
      Track failed = tracks_[job.hit];
      failed.spread = 1;
      return settle_by(failed, failed.width / 4);
    }
    const Track track = Track::of(job.fit->burst, header(hit));
    for (Count i = 0; i < std::ssize(accepted_); ++i) {
      const bool was_seen = i >= earlier || is_left_in(accepted_[i], tracks_[job.hit]);
      if (was_seen && accepted_[i].snr_in(track) > track.snr) return;
    }
    accept(track);
    bursts_.emplace_back(std::move(job.fit->burst)).series = hit.series;
  }

  const Residual& residual_;
  const Observation& observation_;
  const BurstSearch& search_;
  std::vector<BurstHit> hits_;  // best first
  std::vector<Track> tracks_;   // of those
  std::vector<State> states_;
  std::vector<Count> by_time_;  // their places
  Bounds<double> dms_{HUGE_VAL, -HUGE_VAL};
  double widest_ = 0;
  std::vector<Track> accepted_;
  std::vector<Burst> bursts_;
};

}  // namespace

std::vector<Burst> pursue(std::vector<BurstHit> hits, std::span<const Track> known,
                          const Residual& residual, Count most_fits) {
  if (hits.empty()) return {};
  Pursuit pursuit(std::move(hits), residual);
  for (const Track& track : known) pursuit.accept(track);
  return std::move(pursuit).run(most_fits);
}

}  // namespace pleat::bursts
