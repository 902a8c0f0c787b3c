#include "timing/resampling.hpp"

#include <algorithm>
#include <cmath>

namespace pleat {
namespace {

constexpr double kKnotsInCycle = 16;
constexpr double kFewestKnots = 16;

class RunFinder {
 public:
  RunFinder(const Shape& shape, const Frame& frame, const Motion& motion)
      : shape_(shape), frame_(frame), motion_(motion) {}

  std::vector<Run> find() && {
    const std::vector<Edge> edges = knots();
    for (std::size_t i = 1; i < edges.size(); ++i) {
      for (Edge from = edges[i - 1]; from.shift() != edges[i].shift();) {
        const Count before = from.shift();
        from = next_change(from, edges[i]);
        // A shift that rises drops the sample before the edge, and one that falls repeats it.
        const Count first = from.sample - from.shift() - (from.shift() < before ? 1 : 0);
        if (first < shape_.samples) runs_.push_back({first, from.shift()});
      }
    }
    return std::move(runs_);
  }

 private:
  /// The start of a recorded sample.
  struct Edge {
    Count sample;
    double sent;  // on the source's clock, in samples

    [[nodiscard]] double lag() const { return static_cast<double>(sample) - sent; }
    [[nodiscard]] Count shift() const { return sample - static_cast<Count>(std::ceil(sent - 0.5)); }
  };

  [[nodiscard]] Edge edge(Count sample) const {
    const double time = static_cast<double>(sample) * shape_.tsamp;
    return {sample, source_time(motion_, time, frame_) / shape_.tsamp};
  }

  /// Between two of them, the lag only grows or only shrinks.
  [[nodiscard]] std::vector<Edge> knots() const {
    double cycle = frame_.delays ? frame_.delays->cycle : HUGE_VAL;
    if (motion_.orbit.size != 0) cycle = std::min(cycle, motion_.orbit.period);
    const Count step = std::max<Count>(
        1, static_cast<Count>(static_cast<double>(shape_.samples) /
                              (kFewestKnots + kKnotsInCycle * shape_.duration() / cycle)));
    std::vector<Edge> edges{edge(0)};
    for (Count sample = 1; sample < shape_.samples - 1; sample += step)
      edges.push_back(edge(sample));
    edges.insert(edges.end(), {edge(shape_.samples - 1), edge(shape_.samples)});
    for (std::size_t i = 1, end = edges.size() - 1; i < end; ++i) {
      const double rise = edges[i].lag() - edges[i - 1].lag();
      if (rise * (edges[i + 1].lag() - edges[i].lag()) <= 0 && rise != 0)
        edges.push_back(turning_point({edges[i - 1].sample, edges[i + 1].sample}, rise));
    }
    std::ranges::sort(edges, {}, &Edge::sample);
    return edges;
  }

  [[nodiscard]] Edge turning_point(Interval within, double rise) const {
    while (within.size() > 2) {
      const Count third = within.size() / 3;
      if (rise * (edge(within.end - third).lag() - edge(within.begin + third).lag()) > 0) {
        within.begin += third;
      } else {
        within.end -= third;
      }
    }
    return edge(within.begin + 1);
  }

  /// The first edge with another shift than `from`. The secant all but finds it, and later tries
  /// halve what is left.
  [[nodiscard]] Edge next_change(Edge from, Edge to) const {
    constexpr int kSecants = 6;
    const Count shift = from.shift();
    const double level = static_cast<double>(shift) + (to.shift() > shift ? 0.5 : -0.5);
    for (int tries = 0; to.sample - from.sample > 1; ++tries) {
      const double share = tries < kSecants ? (level - from.lag()) / (to.lag() - from.lag()) : 0.5;
      const Count step = std::llround(share * static_cast<double>(to.sample - from.sample));
      const Edge tried = edge(std::clamp(from.sample + step, from.sample + 1, to.sample - 1));
      (tried.shift() == shift ? from : to) = tried;
    }
    return to;
  }

  const Shape& shape_;
  const Frame& frame_;
  const Motion& motion_;
  std::vector<Run> runs_{Run()};
};

}  // namespace

std::vector<Run> resampling_runs(const Shape& shape, const Frame& frame, const Motion& motion) {
  return RunFinder(shape, frame, motion).find();
}

Count most_runs(Count samples) {
  // The clocks' rates differ by half the drift at most.
  return static_cast<Count>(static_cast<double>(samples) * kMaxFrequencyDrift * 0.51) + 8;
}

void resample(std::span<const float> series, std::span<const Run> runs, std::span<float> result) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    const Count end = i + 1 < runs.size() ? runs[i + 1].first : std::ssize(result);
    const Count present = std::clamp(std::ssize(series) - run.shift, run.first, end);
    for (Count k = run.first; k < present; ++k) result[k] = series[k + run.shift];
    std::fill(result.begin() + present, result.begin() + end, NAN);
  }
}

}  // namespace pleat
