#include "results/report/panels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/time_units.hpp"
#include "results/report/fold_panels.hpp"
#include "results/report/thinning.hpp"

namespace pleat::picture {
namespace {

constexpr const char* kDmLabel = "DM (pc cm⁻³)";
constexpr Count kMostGrowthSteps = 128;

std::vector<double> in_units(std::span<const float> values, double unit = 1) {
  std::vector<double> scaled(values.size());
  std::ranges::transform(values, scaled.begin(), [=](float value) { return value / unit; });
  return scaled;
}

Axis snr_axis(std::string label, std::span<const Curve> curves) {
  std::vector<double> snrs;
  for (const Curve& curve : curves) snrs.insert(snrs.end(), curve.ys.begin(), curve.ys.end());
  return axis_from_zero(std::move(label), snrs);
}

Axis time_axis(double duration) {
  const TimeUnit& unit = readable_unit(duration);
  return {fmt::format("Time ({})", unit_symbol(unit)), 0, duration / unit.seconds};
}

Axis epoch_axis(Count epochs) {
  return {"Epoch", 0.5, static_cast<double>(epochs) + 0.5, true};
}

Panel dm_panel(const Candidate& candidate) {
  Panel panel{.x = {kDmLabel, HUGE_VAL, -HUGE_VAL}};
  if (const auto& refined = candidate.refined; refined && refined->dms.size() > 1)
    panel.curves = {
        {Curve::measured, "folded", in_units(refined->dms), in_units(refined->dm_snrs)}};
  if (candidate.snr_by_dm.size() > 1) {
    Curve& found = panel.curves.emplace_back(Curve{Curve::dots, "search"});
    for (const auto& [dm, snr] : candidate.snr_by_dm) {
      found.xs.push_back(dm);
      found.ys.push_back(snr);
    }
  }
  for (const Curve& curve : panel.curves) {
    const auto [low, high] = std::ranges::minmax(curve.xs);
    const double spare = curve.style == Curve::dots ? 0.04 * (high - low) : 0;
    panel.x.min = std::min(panel.x.min, low - spare);
    panel.x.max = std::max(panel.x.max, high + spare);
  }
  panel.y = snr_axis("S/N", panel.curves);
  return panel;
}

/// The largest in which that many seconds are at least one.
const TimeUnit& offset_unit(double seconds) {
  const TimeUnit* best = &time_units().front();
  for (const TimeUnit& unit : time_units()) {
    if (unit.seconds <= seconds && unit.seconds > best->seconds && unit.symbol != "ks")
      best = &unit;
  }
  return *best;
}

Panel period_panel(const Refinement& refined) {
  const TimeUnit& unit = offset_unit(refined.grid_period_offsets.back());
  const std::vector<double> offsets = in_units(refined.grid_period_offsets, unit.seconds);
  const std::string label = fmt::format("Period offset ({})", unit_symbol(unit));
  const std::vector<double> snrs = in_units(refined.grid_snrs);
  if (refined.grid_dms.size() < 2) {
    return {{label, offsets.front(), offsets.back()},
            axis_from_zero("S/N", snrs),
            {{Curve::measured, "", offsets, snrs}}};
  }
  const auto [low, high] = std::ranges::minmax(snrs);
  HeatMap map{edges_around(offsets), edges_around(in_units(refined.grid_dms)), snrs,
              std::floor(low), std::floor(high) + 1};
  return {{label, map.x_edges.front(), map.x_edges.back()},
          {kDmLabel, std::max(map.y_edges.front(), 0.0), map.y_edges.back()},
          {},
          std::move(map)};
}

Panel growth_panel(const Refinement& refined, double duration) {
  const auto [measured, steady] = snr_growth(refined.subint_snrs, kMostGrowthSteps);
  Panel panel{.x = time_axis(duration)};
  const std::vector<double> times = even_edges(0, panel.x.max, std::ssize(measured));
  panel.curves = {{Curve::expected, "steady", times, in_units(steady)},
                  {Curve::measured, "data", times, in_units(measured)}};
  for (Curve& curve : panel.curves) curve.ys.insert(curve.ys.begin(), 0);
  panel.y = snr_axis("Cumulative S/N", panel.curves);
  return panel;
}

Panel epochs_panel(const Refinement& refined) {
  Curve curve{Curve::dots, "", {}, in_units(refined.subint_snrs)};
  curve.xs.resize(curve.ys.size());
  std::iota(curve.xs.begin(), curve.xs.end(), 1.0);
  return {epoch_axis(std::ssize(curve.xs)), axis_from_zero("S/N", curve.ys), {curve}};
}

}  // namespace

std::vector<Panel> panels_of(const Findings& findings, const Candidate& candidate) {
  std::vector<Panel> panels;
  const bool is_stack = findings.kind == FindingsOf::stack;
  const double duration = findings.header(candidate.series).shape.duration();
  const Refinement none;
  const Refinement& refined = candidate.refined ? *candidate.refined : none;
  if (!refined.profile.empty()) panels.push_back(profile_panel(refined));
  if (refined.time_phase.size() > refined.profile.size()) {
    const Count rows = std::ssize(refined.time_phase) / std::ssize(refined.profile);
    const Axis axis = is_stack ? epoch_axis(rows) : time_axis(duration);
    panels.push_back(
        plane_panel(refined, refined.time_phase, axis, even_edges(axis.min, axis.max, rows)));
  }
  if (refined.subband_frequencies.size() > 1) {
    panels.push_back(plane_panel(refined, refined.frequency_phase, {"Frequency (MHz)"},
                                 edges_around(in_units(refined.subband_frequencies))));
  }
  panels.push_back(dm_panel(candidate));
  if (refined.grid_period_offsets.size() > 1) panels.push_back(period_panel(refined));
  if (refined.subint_snrs.size() > 1)
    panels.push_back(is_stack ? epochs_panel(refined) : growth_panel(refined, duration));

  const auto has_length = [](const Axis& axis) {
    return axis.max > axis.min && std::isfinite(axis.max - axis.min);
  };
  std::erase_if(panels, [&](const Panel& own) { return !has_length(own.x) || !has_length(own.y); });
  return panels;
}

}  // namespace pleat::picture
