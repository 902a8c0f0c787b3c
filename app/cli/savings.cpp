#include "savings.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace pleat::app {
namespace {

constexpr double kLongSearch = 60;  // seconds
constexpr double kLeastSavedShare = 0.05;

/// One flag, with the key that it stands for. That is empty for --period and --set.
struct Shortcut {
  KeyFlag flag;
  std::string cost;
};

/// To two figures.
double round_figure(double value) {
  return std::stod(fmt::format("{:.2g}", value));
}

void add_period_shortcuts(const Estimate& estimate, std::vector<Shortcut>& shortcuts) {
  Bounds<double> periods{HUGE_VAL, 0};
  for (const RangeEstimate& own : estimate.ranges) {
    periods = {std::min(periods.min, own.range.period_min),
               std::max(periods.max, own.range.period_max)};
  }
  for (const double factor : {10, 100}) {
    double from = round_figure(factor * periods.min);
    if (factor == 10 && 2 * from > periods.max)
      from = round_figure(std::sqrt(periods.min * periods.max));
    if (from <= periods.min || from >= periods.max) continue;
    shortcuts.push_back({{"--period", "", fmt::format("{:g}:{:g}", from, periods.max)},
                         fmt::format("misses periods under {:g} s", from)});
  }
}

/// That share of the span which is nearest 0.
void add_narrower_span(const char* key, const char* noun, const TrialSpan& span, double share,
                       std::vector<Shortcut>& shortcuts) {
  const double kept = std::clamp(0.0, span.min, span.max);
  const auto moved = [&](double end) {
    return end == kept ? end : round_figure(kept + share * (end - kept));
  };
  const Bounds<double> part{moved(span.min), moved(span.max)};
  if (part.min >= part.max || part.min < span.min || part.max > span.max) return;
  const std::string step = span.step ? fmt::format(":{:g}", *span.step) : "";
  shortcuts.push_back(
      {{fmt::format("--{}", key), key, fmt::format("{:g}:{:g}{}", part.min, part.max, step)},
       fmt::format("misses {} outside {:g} to {:g}", noun, part.min, part.max)});
}

std::vector<Shortcut> shortcuts_for(const Observation& observation, const Estimate& estimate) {
  const Settings& settings = observation.settings;
  std::vector<Shortcut> shortcuts;
  const auto set = [&](const std::string& assignment, const char* cost) {
    shortcuts.push_back({{"--set", "", assignment}, cost});
  };
  add_period_shortcuts(estimate, shortcuts);

  TrialSpan dms{HUGE_VAL, 0, settings.dm ? settings.dm->step : std::nullopt};
  for (const std::optional<SeriesHeader>& header : observation.inputs) {
    if (!header || !header->dm) continue;
    dms.min = std::min(dms.min, *header->dm);
    dms.max = std::max(dms.max, *header->dm);
  }
  // High DMs are few and coarse, so half of the span may save little.
  for (const double share : {0.5, 0.1}) {
    if (dms.min < dms.max) add_narrower_span("dm", "DMs", dms, share, shortcuts);
  }
  if (settings.accel) add_narrower_span("accel", "accelerations", *settings.accel, 0.5, shortcuts);
  if (settings.jerk) add_narrower_span("jerk", "jerks", *settings.jerk, 0.5, shortcuts);
  if (const auto& orbits = settings.orbit) {
    const double size = round_figure(orbits->size / 2);
    shortcuts.push_back(
        {{"--orbit", "orbit",
          fmt::format("{:g}:{:g}:{:g}", orbits->period.min, orbits->period.max, size)},
         fmt::format("misses orbits of over {:g} light-seconds", size)});
  }

  set(fmt::format("step_smearing={:g}", 2 * settings.step_smearing),
      "narrow pulses lose S/N between trials");
  if (settings.method)
    shortcuts.push_back({{"--method", "method", "auto"}, "folds by other methods"});
  if (settings.method == Method::direct) {
    set(fmt::format("direct.downsample={}", 2 * settings.direct.downsample),
        "halves the resolution");
  }
  if (observation.bursts) set("bursts.search=false", "lists no single pulses");
  if (estimate.reads_again && settings.machine.memory_mb)
    set("memory.limit_mb=auto", "takes more memory");
  return shortcuts;
}

Options with_flag(Options options, const KeyFlag& flag) {
  if (!flag.key.empty()) {
    options.key_flags.push_back(flag);
  } else if (flag.flag == "--period") {
    options.period = flag.value;
  } else {
    options.overrides.push_back(flag.value);
  }
  return options;
}

}  // namespace

std::vector<Saving> find_savings(const Options& options, const Observation& observation,
                                 const Estimate& estimate, const Replan& replan) {
  if (estimate.seconds < kLongSearch) return {};
  std::vector<Saving> savings;
  for (const auto& [flag, cost] : shortcuts_for(observation, estimate)) {
    try {
      const double seconds = replan(with_flag(options, flag));
      const double share = 1 - seconds / estimate.seconds;
      if (share >= kLeastSavedShare)
        savings.push_back({flag.flag + " " + flag.value, cost, seconds, share});
    } catch (const InputError&) {
      // A search with that flag would be refused.
    }
  }
  std::ranges::stable_sort(savings, {}, &Saving::seconds);
  return savings;
}

}  // namespace pleat::app
