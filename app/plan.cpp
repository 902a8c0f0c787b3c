#include "model/log.hpp"
#include "pipeline/search.hpp"
#include "printing.hpp"
#include "setup.hpp"

namespace pleat::app {

int plan(const Options& options) {
  const ChosenBackend chosen = open_backend(options.backend);
  const Backend& backend = *chosen.backend;
  Settings settings = with_options(device_settings(chosen), options);
  // The cost of a search that would be refused is just what the user came to see.
  const double most_additions = std::exchange(settings.direct.max_additions, 0);
  const SeriesHeader header = open_series(options.files.front(), options.input).header;
  const Plan plan = plan_for(header, settings);
  const Footprint footprint = naming_file(
      header.path, [&] { return backend.footprint(plan, {.periodograms = options.periodogram}); });
  if (plan.is_direct() && most_additions > 0 && static_cast<double>(plan.work()) > most_additions) {
    log::warning("search refuses over {:g} additions; set direct.downsample, or give --force",
                 most_additions);
  }

  const double seconds = backend.estimate_seconds(plan);
  Json ranges = Json::array();
  std::string table = fmt::format("{:>5} {:>23} {:>11} {:>7} {:>12} {:>12}\n", "range",
                                  "periods (s)", "bins", "widths", "detrend (s)", "trials");
  for (Count index = 0; index < std::ssize(plan.ranges); ++index) {
    const SearchedRange range = describe_range(plan, index);
    const std::vector<Count> widths = PeriodogramAxes(plan, index).widths();
    ranges.push_back({{"period_min", range.period_min},
                      {"period_max", range.period_max},
                      {"bins_min", range.bins_min},
                      {"bins_max", range.bins_max},
                      {"widths", widths},
                      {"detrend_width", range.detrend_width},
                      {"trials", range.trials}});
    table += fmt::format("{:>5} {:>23} {:>11} {:>7} {:>12.4g} {:>12}\n", index,
                         fmt::format("{:.6g}-{:.6g}", range.period_min, range.period_max),
                         fmt::format("{}-{}", range.bins_min, range.bins_max), widths.size(),
                         range.detrend_width, range.trials);
  }
  if (options.json) {
    print_json({{"file", header.path},
                {"method", plan.is_direct() ? "direct" : "ffa"},
                {"backend", backend.name()},
                {"device", backend.device()},
                {"ranges", ranges},
                {"trials", plan.trials()},
                {plan.is_direct() ? "additions" : "folded_bins", plan.work()},
                {"host_bytes", footprint.host_bytes},
                {"device_bytes", footprint.device_bytes},
                {"estimated_seconds", seconds}});
    return kSuccess;
  }
  fmt::print("{}trials: {}\n{}: {:.3g}{}\n", table, plan.trials(),
             plan.is_direct() ? "additions" : "folded bins", static_cast<double>(plan.work()),
             plan.is_direct() ? " (grows with the square of the length)" : "");
  fmt::print("memory: {} MiB on the host, {} MiB on the device\n",
             ceil_div(footprint.host_bytes, kMebibyte),
             ceil_div(footprint.device_bytes, kMebibyte));
  fmt::print("estimated time: about {} for each series, after set-up\n", duration_text(seconds));
  return kSuccess;
}

}  // namespace pleat::app
