#include <fmt/ranges.h>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "printing.hpp"
#include "setup.hpp"
#include "verify/tuner.hpp"

namespace pleat::app {
namespace {

const char* outcome_name(Variant::Outcome outcome) {
  constexpr std::array kNames{"timed", "refused", "wrong", "failed"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

Json variants_json(const TuningSpace& space, const Tuning& tuning) {
  Json list = Json::array();
  for (const Variant& variant : tuning.variants) {
    Json entry{{"outcome", outcome_name(variant.outcome)}, {"reason", variant.reason}};
    for (std::size_t i = 0; i < space.axes.size(); ++i)
      entry["settings"][space.axes[i].key] = variant.values[i];
    for (std::size_t i = 0; i < variant.seconds.size(); ++i) {
      entry["ms_per_series"][space.workloads[i]] = variant.seconds[i] * 1e3;
    }
    list.push_back(entry);
  }
  return list;
}

void print_ranking(const TuningSpace& space, const Tuning& tuning) {
  std::vector<std::string> headings;
  headings.reserve(space.axes.size());
  for (const TuningSpace::Axis& axis : space.axes)
    headings.push_back(axis.key.substr(axis.key.rfind('.') + 1));
  fmt::print("rank  {:>8} {:>9}  (ms per series)\n", fmt::join(headings, " "),
             fmt::join(space.workloads, " "));
  Count rank = 0;
  for (const Variant& variant : tuning.variants) {
    fmt::print("{:>4} ", variant.reason.empty() ? std::to_string(++rank) : "-");
    for (std::size_t i = 0; i < headings.size(); ++i) {
      fmt::print(" {:>{}}", variant.values[i], std::max<std::size_t>(8, headings[i].size()));
    }
    for (const double seconds : variant.seconds) fmt::print(" {:>9.3f}", seconds * 1e3);
    if (!variant.reason.empty())
      fmt::print("  {}: {}", outcome_name(variant.outcome), variant.reason);
    fmt::print("\n");
  }
}

}  // namespace

int tune(const Options& options) {
  BackendRequest request = options.backend;
  request.name = "opencl";
  const Session session(request);
  const DeviceInfo& device = session.device().value();
  TuningJob job{
      .space = load_tuning_space(options.configs.empty() ? "fourier" : options.configs.front()),
      .base = session.configure(with_configs({}, options.overrides)).settings,
      .samples = options.samples,
      .budget = options.budget,
      .repeats = options.repeats.value_or(device.is_gpu ? 9 : 3),
      .threads = request.threads};

  job.journal = journal_path(job, device);
  if (options.restart) std::filesystem::remove(job.journal);

  // The device's own config is the start of this run, and so is carried over into the new one.
  const bool own_place = options.output.empty();
  const std::filesystem::path path =
      own_place ? tuned_config_path(device.name).string() : options.output;
  if (path.empty()) throw InputError("there is no home folder to keep the config in; give -o FILE");
  OutputFile config(path, own_place || options.overwrite);

  const Tuning tuning = pleat::tune(job, session.backend());
  if (options.json) {
    print_json({{"device", device.name},
                {"config", path.string()},
                {"resumed", tuning.resumed},
                {"untried", tuning.untried},
                {"variants", variants_json(job.space, tuning)}});
  } else {
    print_ranking(job.space, tuning);
  }
  if (tuning.untried > 0) log::info("{} variants are untried; run again to go on", tuning.untried);
  const Variant& best = tuning.variants.front();
  if (best.outcome != Variant::Outcome::timed)
    throw RunError("no variant has run correctly so far");
  config.append(fmt::format("# Tuned on {}, driver {}.\n{}", printable(device.name),
                            printable(device.driver),
                            config_text(with_variant(job, best), "opencl.")));
  config.publish();
  log::info("the best settings are in {}", path.string());
  return kSuccess;
}

}  // namespace pleat::app
