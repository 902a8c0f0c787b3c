#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "formats/readers.hpp"
#include "printing.hpp"
#include "savings.hpp"
#include "setup.hpp"

namespace pleat::app {
namespace {

/// A series needs only its header to be planned for.
Inputs inputs_to_plan(const Options& options, const Settings& settings) {
  const std::string& first = options.files.front();
  if (options.files.size() > 1 || is_channelised(first, options.input)) return options.inputs();
  return std::vector{open_series(first, suited_to(options.input, settings)).header};
}

Json range_json(const RangeEstimate& estimate) {
  const auto& [range, widths, group] = estimate;
  Json json{{"period_min", range.period_min},
            {"period_max", range.period_max},
            {"bins_min", range.bins_min},
            {"bins_max", range.bins_max},
            {"widths", widths},
            {"detrend_width", range.detrend_width},
            {"trials", range.trials},
            {"range", range.range},
            {"method", method_name(range.method)},
            {"series", group.series.size()},
            {"decimation", group.decimation}};
  for (std::size_t i = 0; i < group.motions.size(); i += group.motions.size() / range.accels)
    json["accels"].push_back(group.motions[i].accel);
  json["motions"] = range.motions;
  if (group.dedispersion) {
    json["dms"] = group.dedispersion->request().dms;
    json["spectral_index"] = range.spectral_index;
  }
  return json;
}

const char* common_method(const std::vector<RangeEstimate>& ranges) {
  const Method first = ranges.front().range.method;
  const auto is_like = [&](const RangeEstimate& own) { return own.range.method == first; };
  return std::ranges::all_of(ranges, is_like) ? method_name(first) : "auto";
}

/// Empty unless its series are dedispersed here.
std::string dms_text(const RangeGroup& group) {
  if (!group.dedispersion) return "";
  const std::vector<double>& dms = group.dedispersion->request().dms;
  return fmt::format("  {:.4g}-{:.4g}", dms.front(), dms.back());
}

void print_ranges(const std::vector<RangeEstimate>& ranges) {
  const bool has_only_accels = std::ranges::all_of(
      ranges, [](const RangeEstimate& own) { return own.range.motions == own.range.accels; });
  const bool has_dms = !dms_text(ranges.front().group).empty();
  const int method_width = has_dms ? 7 : 1;
  fmt::print("{:>5} {:>23} {:>11} {:>7} {:>12} {:>12} {:>7} {:>7} {:>6}  {:<{}}{}\n", "range",
             "periods (s)", "bins", "widths", "detrend (s)", "trials", "series",
             has_only_accels ? "accels" : "motions", "decim", "method", method_width,
             has_dms ? "  DMs" : "");
  for (const auto& [range, widths, group] : ranges) {
    fmt::print("{:>5} {:>23} {:>11} {:>7} {:>12.4g} {:>12} {:>7} {:>7} {:>6}  {:<{}}{}\n",
               range.range, fmt::format("{:.6g}-{:.6g}", range.period_min, range.period_max),
               fmt::format("{}-{}", range.bins_min, range.bins_max), widths.size(),
               range.detrend_width, range.trials, group.series.size(), range.motions,
               group.decimation, method_name(range.method), method_width, dms_text(group));
  }
}

void print_savings(const std::vector<Saving>& savings) {
  if (savings.empty()) return;
  std::size_t width = 0;
  for (const Saving& own : savings) width = std::max(width, own.flags.size());
  fmt::print("\nEach of these would make it shorter:\n");
  fmt::print("  {:<{}}  {:>5}  {:<12}  {}\n", "with", width, "saves", "takes", "but");
  for (const Saving& own : savings) {
    fmt::print("  {:<{}}  {:>4.0f}%  {:<12}  {}\n", own.flags, width, std::floor(100 * own.share),
               duration_text(own.seconds), own.cost);
  }
}

/// The cost of a search that would be refused is just what the user came to see.
Observation observe_unlimited(const Options& options, Settings settings) {
  settings.direct.max_additions = 0;
  return observe(inputs_to_plan(options, settings), {settings});
}

}  // namespace

int plan(const Options& options) {
  const Session session(options.backend);
  Backend& backend = session.backend();
  const Settings asked = configure(session, options).settings;
  const auto estimate_of = [&](const Observation& observation) {
    return estimate_search(observation, {backend, observation.settings.machine, session.threads()},
                           options.periodogram);
  };
  const Observation observation = observe_unlimited(options, asked);
  const Estimate estimate = estimate_of(observation);
  const std::vector<Saving> savings =
      find_savings(options, observation, estimate, [&](const Options& other) {
        const log::Silence silence;
        const Settings settings = session.configure(from_options(other)).settings;
        const Observation changed = observe_unlimited(other, settings);
        return changed.failures.size() > observation.failures.size() ? HUGE_VAL
                                                                     : estimate_of(changed).seconds;
      });

  const bool direct = asked.method == Method::direct;
  const double most_additions = asked.direct.max_additions;
  if (direct && most_additions > 0 && static_cast<double>(estimate.most_work) > most_additions) {
    log::warning(
        "search refuses over {:g} additions; set direct.downsample, or direct.max_additions=0",
        most_additions);
  }

  const int status = observation.failures.empty() ? kSuccess : kSomeSkipped;
  const auto whole = [](double count) { return static_cast<Count>(std::min(count, 9e18)); };
  if (options.json) {
    Json ranges = Json::array();
    for (const RangeEstimate& range : estimate.ranges) ranges.push_back(range_json(range));
    Json shorter = Json::array();
    for (const Saving& own : savings) {
      shorter.push_back({{"flags", own.flags},
                         {"estimated_seconds", own.seconds},
                         {"share_saved", own.share},
                         {"cost", own.cost}});
    }
    print_json({{"file", observation.files.front()},
                {"method", common_method(estimate.ranges)},
                {"backend", backend.name()},
                {"device", backend.device()},
                {"ranges", ranges},
                {"trials", whole(estimate.trials)},
                {direct ? "additions" : "folded_bins", whole(estimate.work)},
                {"host_bytes", estimate.most.host_bytes},
                {"device_bytes", estimate.most.device_bytes},
                {"estimated_seconds", estimate.seconds},
                {"shorter", shorter}});
    return status;
  }

  log_trials(observation);
  print_ranges(estimate.ranges);
  fmt::print("trials: {}\n{}: {:.3g}{}\n", whole(estimate.trials),
             direct ? "additions" : "folded bins", estimate.work,
             direct ? " (grows with the square of the length)" : "");
  const Footprint& most = estimate.most;
  fmt::print(
      "memory: {} on the host{}{}\n", size_text(most.host_bytes),
      most.device_bytes > 0 ? fmt::format(", {} on the device", size_text(most.device_bytes)) : "",
      estimate.reads_again ? "; the spectra do not fit, so they are read more than once" : "");
  fmt::print("estimated time: about {}{}\n", duration_text(estimate.seconds),
             session.device() ? ", once the kernels are compiled" : "");
  print_savings(savings);
  return status;
}

}  // namespace pleat::app
