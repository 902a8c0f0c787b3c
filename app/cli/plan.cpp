#include <algorithm>

#include "base/log.hpp"
#include "formats/readers.hpp"
#include "printing.hpp"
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

void print_ranges(const std::vector<RangeEstimate>& ranges) {
  const bool has_only_accels = std::ranges::all_of(
      ranges, [](const RangeEstimate& own) { return own.range.motions == own.range.accels; });
  fmt::print("{:>5} {:>23} {:>11} {:>7} {:>12} {:>12} {:>7} {:>7} {:>6}  {}\n", "range",
             "periods (s)", "bins", "widths", "detrend (s)", "trials", "series",
             has_only_accels ? "accels" : "motions", "decim", "method");
  for (const auto& [range, widths, group] : ranges) {
    fmt::print("{:>5} {:>23} {:>11} {:>7} {:>12.4g} {:>12} {:>7} {:>7} {:>6}  {}\n", range.range,
               fmt::format("{:.6g}-{:.6g}", range.period_min, range.period_max),
               fmt::format("{}-{}", range.bins_min, range.bins_max), widths.size(),
               range.detrend_width, range.trials, group.series.size(), range.motions,
               group.decimation, method_name(range.method));
  }
}

}  // namespace

int plan(const Options& options) {
  const Session session(options.backend);
  Backend& backend = session.backend();
  const Settings asked = session.configure(from_options(options)).settings;
  // The cost of a search that would be refused is just what the user came to see.
  Settings forced = asked;
  forced.direct.max_additions = 0;
  const Observation observation = observe(inputs_to_plan(options, forced), {forced});
  const Estimate estimate = estimate_search(
      observation, {backend, asked.machine, session.threads()}, options.periodogram);

  const bool direct = asked.method == Method::direct;
  const double most_additions = asked.direct.max_additions;
  if (direct && most_additions > 0 && static_cast<double>(estimate.most_work) > most_additions) {
    log::warning("search refuses over {:g} additions; set direct.downsample, or give --force",
                 most_additions);
  }

  const int status = observation.failures.empty() ? kSuccess : kSomeSkipped;
  const auto whole = [](double count) { return static_cast<Count>(std::min(count, 9e18)); };
  if (options.json) {
    Json ranges = Json::array();
    for (const RangeEstimate& range : estimate.ranges) ranges.push_back(range_json(range));
    print_json({{"file", observation.files.front()},
                {"method", common_method(estimate.ranges)},
                {"backend", backend.name()},
                {"device", backend.device()},
                {"ranges", ranges},
                {"trials", whole(estimate.trials)},
                {direct ? "additions" : "folded_bins", whole(estimate.work)},
                {"host_bytes", estimate.most.host_bytes},
                {"device_bytes", estimate.most.device_bytes},
                {"estimated_seconds", estimate.seconds}});
    return status;
  }

  log_trials(observation);
  print_ranges(estimate.ranges);
  fmt::print("trials: {}\n{}: {:.3g}{}\n", whole(estimate.trials),
             direct ? "additions" : "folded bins", estimate.work,
             direct ? " (grows with the square of the length)" : "");
  fmt::print(
      "memory: {} MiB on the host, {} MiB on the device{}\n",
      ceil_div(estimate.most.host_bytes, kMebibyte),
      ceil_div(estimate.most.device_bytes, kMebibyte),
      estimate.reads_again ? "; the spectra do not fit, so they are read more than once" : "");
  fmt::print("estimated time: about {}, once the kernels are compiled\n",
             duration_text(estimate.seconds));
  return status;
}

}  // namespace pleat::app
