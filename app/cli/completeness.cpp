#include "base/log.hpp"
#include "printing.hpp"
#include "setup.hpp"
#include "watched.hpp"

namespace pleat::app {

int completeness(const Options& options) {
  Session session(options.backend);
  const Configured configured = configure(session, options);
  const pleat::completeness::Map map =
      session.measure_completeness(options.inputs(), configured, destination_of(options),
                                   Watched().watchers(options), options.rounds, options.sefd);
  log::info("the map took {}, and is in {}", duration_text(now()), options.output);
  if (!map.skipped.empty())
    log::warning("{} of {} files were skipped", map.skipped.size(), options.files.size());
  const int status = map.skipped.empty() ? kSuccess : kSomeSkipped;
  if (options.json) {
    Json json{{"output", options.output}, {"cells", Json::array()}};
    for (const auto& cell : map.cells) {
      Json& row = json["cells"].emplace_back();
      for (const auto& [name, value] : columns_of(map, cell)) row[name] = value;
    }
    json["skipped"] = Json::array();
    for (const SkippedInput& input : map.skipped)
      json["skipped"].push_back({{"file", input.path}, {"reason", input.reason}});
    print_json(json);
    return status;
  }
  const auto text = [](const Measurement& snr) {
    return std::isnan(snr.value) ? "not reached"
                                 : fmt::format("{:.1f} +- {:.1f}", snr.value, snr.error);
  };
  fmt::print("{:>10} {:>7} {:>8} {:>8} {:>14} {:>14}\n", "period (s)", "ducy %", "DM", "nulling",
             "S/N for 50%", "S/N for 90%");
  for (const auto& cell : map.cells) {
    fmt::print("{:>10.4g} {:>7.1f} {:>8.1f} {:>8.1f} {:>14} {:>14}\n", cell.period, 100 * cell.ducy,
               cell.dm, cell.nulling, text(cell.snr_50), text(cell.snr_90));
  }
  return status;
}

}  // namespace pleat::app
