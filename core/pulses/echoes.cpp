#include "pulses/echoes.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "base/parallel.hpp"
#include "pulses/mean_profile.hpp"
#include "pulses/source_model.hpp"

namespace pleat::pulses {
namespace {

constexpr Count kMostModelCoadds = Count{1} << 25;  // 256 MiB; further sources get mean profiles
constexpr Count kMostTurnsTested = 1 << 14;
constexpr Count kTurnsAtOnce = 64;  // that a thread takes
/// A turn is touched by a subtracted source that gave it this many times the candidate's own pulse,
/// and this S/N.
constexpr double kTouchingPulses = 3;
constexpr double kTouchingSnr = 1.5;
constexpr double kOnWidths = 1.5;        // on each side of a pulse
constexpr double kLeastUntouched = 0.2;  // share of the turns

double noise_in_a_second(const Trace& trace) {
  return trace.white_sigma() * std::sqrt(trace.tsamp);
}

/// Whether it is off for most of a turn, so that being under its pulses means something.
bool is_confined(const PulseTrain& train) {
  return 2 * kOnWidths * train.ducy < 0.5;
}

/// Whether the source is on at this time, and varies on scales that its model does not resolve.
bool may_hold_spikes(const TracedSource& source, double time, double width) {
  return source.varies && is_confined(source.train) && width < 2 * source.trace.tsamp &&
         std::abs(turns_from_pulse(source.train, time, source.trace.frame)) <
             kOnWidths * source.train.ducy;
}

/// Joins neighbouring sub-bands while the sweep within them is at most `blur`, in seconds for each
/// unit of DM. They are first weighted by a further spectral index.
std::vector<TracedSource::BandShare> coarsened(std::span<const TracedSource::BandShare> band,
                                               double blur, double index) {
  std::vector<TracedSource::BandShare> parts;
  double first = 0;
  for (const auto& [delay, own_share, frequency] : band) {
    const double share = own_share * weight_at(frequency, index);
    if (!(share > 0)) continue;
    if (parts.empty() || std::abs(delay - first) > blur) {
      parts.emplace_back();
      first = delay;
    }
    parts.back().share += share;
    parts.back().delay_per_dm += share / parts.back().share * (delay - parts.back().delay_per_dm);
  }
  if (parts.empty()) parts = {{0, 1}};
  return parts;
}

}  // namespace

void TracedSource::make_model() {
  if (model) return;
  if (varies) {
    model.emplace(model_source(trace, train));
    model_step = trace.tsamp;
    return;
  }
  const MeanProfile profile(trace, train);
  model.emplace(profile.bins(), true);
  model_step = train.period / static_cast<double>(profile.bins().size());
}

double TracedSource::height_at(const PulseFilter& filter, double time) const {
  if (varies) return filter.at(model.value(), model_step, time).height;
  const double own_time =
      source_time(train.motion, time, trace.frame) + (0.5 - train.phase) * train.period;
  const double height = filter.at(model.value(), model_step, own_time).height;
  if (envelope.empty()) return height;
  const auto part =
      static_cast<Count>(time / trace.frame.duration * static_cast<double>(envelope.size()));
  return height * envelope[std::clamp<Count>(part, 0, std::ssize(envelope) - 1)];
}

void AcceptedSources::add(TracedSource source) {
  const Count coadds = std::ssize(source.trace.values);
  if (source.varies && coadds_ > 0 && coadds_ + coadds > kMostModelCoadds) {
    source.varies = false;
    source.model.reset();
  }
  if (source.varies) coadds_ += coadds;
  source.make_model();
  const double noise = noise_in_a_second(source.trace);
  source.trace.values = std::vector<float>();
  sources_.push_back({std::move(source), noise});
}

std::vector<double> AcceptedSources::heights_of(const Source& source, const TracedSource& candidate,
                                                double noise, const PulseFilter& filter,
                                                std::span<const double> times) {
  const TracedSource& seen = source.seen;
  const double change = seen.train.dm - candidate.train.dm;
  const double width = std::max(filter.width(), seen.train.ducy * seen.train.period);
  const double scale = seen.file == candidate.file ? 1 : noise / source.noise;
  std::vector<double> heights(times.size());
  if (!std::isfinite(scale)) return heights;
  const double index = candidate.trace.spectral_index - seen.trace.spectral_index;
  for (const auto& part : coarsened(seen.band, width / 2 / std::abs(change), index)) {
    for (std::size_t i = 0; i < times.size(); ++i)
      heights[i] +=
          scale * part.share * seen.height_at(filter, times[i] - change * part.delay_per_dm);
  }
  return heights;
}

Remainder AcceptedSources::remainder(const TracedSource& candidate, const PulseMeter& meter) const {
  const Interval turns = turns_in(candidate.trace, candidate.train);
  std::vector<double> times;
  std::vector<PulseFilter::Reading> readings;
  // Evenly spaced turns would keep step with some harmonic, and meet its source always or never.
  const Count stride = std::max<Count>(1, ceil_div(turns.size(), kMostTurnsTested));
  std::minstd_rand random(static_cast<std::uint32_t>(stride));
  for (Count first = turns.begin; first < turns.end; first += stride) {
    const Count turn = first + static_cast<Count>(random() % stride);
    const double time = arrival(candidate.train, static_cast<double>(turn), candidate.trace.frame);
    if (const PulseFilter::Reading own = meter.at(time); own.weight > 0) {
      times.push_back(time);
      readings.push_back(own);
    }
  }
  std::vector<WeightedMean> parts(ceil_div(std::max<Count>(turns.size(), 0), kMostTurnsTested));
  parallel_pieces(turns.size(), kMostTurnsTested, threads_, [&](Interval piece, int) {
    WeightedMean part;
    for (Count turn = turns.begin + piece.begin; turn < turns.begin + piece.end; ++turn) {
      const auto [height, weight] =
          meter.at(arrival(candidate.train, static_cast<double>(turn), candidate.trace.frame));
      part.add(height, weight);
    }
    parts[piece.begin / kMostTurnsTested] = part;
  });
  const WeightedMean all = std::accumulate(parts.begin(), parts.end(), WeightedMean());
  const double height = all.mean();
  if (!(height > 0) || times.empty()) return {.is_exact = false};

  const bool is_exact = std::ranges::all_of(
      sources_, [&](const Source& own) { return own.seen.file == candidate.file; });
  const double noise = is_exact ? NAN : noise_in_a_second(candidate.trace);
  std::vector heights(sources_.size(), std::vector<double>(times.size()));
  parallel_pieces(std::ssize(times), kTurnsAtOnce, threads_, [&](Interval piece, int) {
    for (std::size_t s = 0; s < sources_.size(); ++s) {
      // What the model of a subtracted source misses may be sharper than its pulses.
      const TracedSource& seen = sources_[s].seen;
      const PulseFilter own(seen.train, seen.trace.tsamp);
      const bool is_wider =
          seen.was_subtracted && is_confined(seen.train) && own.width() > meter.filter().width();
      std::ranges::copy(heights_of(sources_[s], candidate, noise, is_wider ? own : meter.filter(),
                                   std::span(times).subspan(piece.begin, piece.size())),
                        heights[s].begin() + piece.begin);
    }
  });
  WeightedMean theirs, doubt, left, untouched, spikes;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double weight = readings[i].weight;
    double present = 0;
    double subtracted = 0;
    bool is_under_spikes = false;
    for (std::size_t s = 0; s < sources_.size(); ++s) {
      is_under_spikes |= may_hold_spikes(sources_[s].seen, times[i], meter.filter().width());
      if (!sources_[s].seen.was_subtracted) present += heights[s][i];
      if (!sources_[s].seen.was_subtracted) continue;
      subtracted += std::abs(heights[s][i]);
      doubt.sum += heights[s][i] * weight;
    }
    theirs.add(present, weight);
    doubt.count += weight;
    const double rest = readings[i].height - present;
    left.add(rest, weight);
    spikes.add(is_under_spikes ? rest : 0, weight);
    if (!is_under_spikes &&
        (subtracted < kTouchingPulses * height || meter.snr({subtracted, weight}) < kTouchingSnr))
      untouched.add(rest, weight);
  }

  Remainder result{1 - theirs.mean() / height};
  result.with_all_turns = result.share;
  if (untouched.count > kLeastUntouched * left.count) {
    result.share += (untouched.mean() - left.mean()) / height;
    result.error = std::sqrt((left.count / untouched.count - 1) * all.count / left.count);
  } else {
    result.share -= (kModelError * std::abs(doubt.mean()) + spikes.mean()) / height;
  }
  result.is_exact = is_exact;
  return result;
}

}  // namespace pleat::pulses
