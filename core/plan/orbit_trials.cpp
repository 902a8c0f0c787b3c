// The two amounts of an OrbitPlace get a hexagonal lattice, and each of its points a line of
// orbital periods. Small or slow orbits look alike at all periods, and so get just one.
#include "plan/orbit_trials.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/errors.hpp"
#include "plan/trial_lists.hpp"
#include "timing/orbit_shapes.hpp"

namespace pleat {
namespace {

constexpr Bounds<double> kOrbitsInData{1e-4, 200};
constexpr double kFewestSweeps = 48;
constexpr double kSweepsInRadian = 4;

/// What the largest orbit of one period reaches, and how far each shape has turned since the last.
struct Sweep {
  double w = 0;
  double odd = 0;  // seconds
  double even = 0;
  double odd_turn = 0;  // radians
  double even_turn = 0;

  [[nodiscard]] double path(double at_odd, double at_even) const {
    return std::sqrt(std::pow(at_odd * odd_turn, 2) + std::pow(at_even * even_turn, 2));
  }
};

std::vector<Sweep> sweeps_of(const OrbitSpan& span, double duration) {
  if (duration / span.period.min > kOrbitsInData.max ||
      duration / span.period.min < kOrbitsInData.min) {
    throw LimitError("over {:g} s of data, the shortest orbit must be from {:.3g} to {:.3g} s",
                     duration, duration / kOrbitsInData.max, duration / kOrbitsInData.min);
  }
  const double first =
      half_sweep(std::min(span.period.max, duration / kOrbitsInData.min), duration);
  const double last = half_sweep(span.period.min, duration);
  const double steps = std::ceil(kFewestSweeps + kSweepsInRadian * (last - first));
  const auto points = static_cast<int>(32 + 2 * last);
  std::vector<Sweep> sweeps;
  OrbitShapes before(first);
  for (int step = 0; step <= steps; ++step) {
    const double w = std::lerp(first, last, step / steps);
    const OrbitShapes shapes(w);
    Sweep sweep{w, span.size * shapes.odd_size(), span.size * shapes.even_size()};
    for (int i = 0; i < points; ++i) {
      const double v = (i + 0.5) / points;
      sweep.odd_turn += std::pow(shapes.odd(v) - before.odd(v), 2) / points;
      sweep.even_turn += std::pow(shapes.even(v) - before.even(v), 2) / points;
    }
    sweep.odd_turn = std::sqrt(sweep.odd_turn);
    sweep.even_turn = std::sqrt(sweep.even_turn);
    sweeps.push_back(sweep);
    before = shapes;
  }
  return sweeps;
}

struct Extents {
  double odd = 0;  // each way
  double even = 0;
  double path = 0;  // from end to end, at most
  double volume = 0;
};

Extents extents_of(std::span<const Sweep> sweeps) {
  Extents all;
  for (const Sweep& own : sweeps) {
    all = {std::max(all.odd, own.odd), std::max(all.even, own.even),
           all.path + std::max(own.path(own.odd, 0), own.path(0, own.even)),
           all.volume + 1.4 * own.odd * own.even * own.path(own.odd, own.even)};
  }
  return all;
}

class OrbitLattice {
 public:
  OrbitLattice(const OrbitSpan& span, double duration, double error)
      : duration_(duration),
        sweeps_(sweeps_of(span, duration)),
        extents_(extents_of(sweeps_)),
        // A third of the squared error is best spent along the line, unless that is shorter.
        half_step_(std::clamp(extents_.path * 0.6, 1e-3 * error, error / std::sqrt(3.0))),
        radius_(std::sqrt(error * error - half_step_ * half_step_)) {}

  std::vector<Motion> trials() && {
    const double row_step = 1.5 * radius_;
    const double step = std::sqrt(3.0) * radius_;
    const double points =
        std::max(std::numbers::pi / 2 * extents_.odd / row_step, 1.0) * 2 * extents_.even / step;
    const double estimate = std::max(points, extents_.volume / (row_step * step * 2 * half_step_));
    if (estimate > 2 * kMaxMotions) refuse(fmt::format("about {:.1g}", estimate));

    const auto rows = static_cast<Count>((extents_.odd + radius_) / row_step);
    const auto columns = static_cast<Count>(extents_.even / step + 1);
    for (Count row = -rows; row <= rows; ++row) {
      for (Count column = -columns; column <= columns; ++column) {
        if (row == 0 && column == 0) continue;
        add_line(static_cast<double>(row) * row_step,
                 (static_cast<double>(column) + (row % 2 != 0 ? 0.5 : 0)) * step);
      }
    }
    return std::move(motions_);
  }

 private:
  [[noreturn]] static void refuse(const std::string& count) {
    throw LimitError(
        "{} orbits would be needed, and the limit is {}; raise PB_MIN, lower X_MAX, or search "
        "longer periods or fewer bins",
        count, kMaxMotions);
  }

  /// Over the periods at which some orbit of the span falls in this point's cell.
  void add_line(double odd, double even) {
    const double least_odd = std::max(std::abs(odd) - radius_, 0.0);
    const double least_even = std::max(std::abs(even) - radius_ * std::sqrt(0.75), 0.0);
    const auto reaches = [&](const Sweep& own) {
      return std::pow(least_odd / own.odd, 2) + std::pow(least_even / own.even, 2) <= 1;
    };
    auto first = std::ranges::find_if(sweeps_, reaches);
    if (first == sweeps_.end()) return;
    auto last = std::find_if(sweeps_.rbegin(), sweeps_.rend(), reaches).base() - 1;
    first -= first != sweeps_.begin() ? 1 : 0;
    last += last + 1 != sweeps_.end() ? 1 : 0;

    double length = 0;
    for (auto own = first + 1; own <= last; ++own) length += own->path(odd, even);
    const double count = std::max(1.0, std::ceil(length / (2 * half_step_)));
    if (static_cast<double>(motions_.size()) + count > kMaxMotions) refuse("over a million");
    auto own = first + 1;
    double passed = 0;
    for (int i = 0; i < count; ++i) {
      const double place = (i + 0.5) * length / count;
      for (; own < last && passed + own->path(odd, even) < place; ++own)
        passed += own->path(odd, even);
      const double share = length > 0 ? (place - passed) / own->path(odd, even) : 1;
      motions_.push_back(
          {.orbit = orbit_at({odd, even, std::lerp(own[-1].w, own->w, share)}, duration_)});
    }
  }

  double duration_;
  std::vector<Sweep> sweeps_;
  Extents extents_;
  double half_step_;  // seconds, along a line
  double radius_;     // seconds, of a cell
  std::vector<Motion> motions_{Motion()};
};

}  // namespace

std::vector<Motion> orbit_trials(const OrbitSpan& span, double duration, double error) {
  return OrbitLattice(span, duration, error).trials();
}

std::vector<double> orbit_extents(const OrbitSpan& span, double duration) {
  const Extents all = extents_of(sweeps_of(span, duration));
  return {std::numbers::pi / 2 * all.odd, 2 * all.even, all.path / 2};
}

}  // namespace pleat
