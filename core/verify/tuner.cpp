#include "verify/tuner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/embedded.hpp"
#include "base/errors.hpp"
#include "base/files/user_folders.hpp"
#include "base/log.hpp"
#include "config/config_keys.hpp"
#include "verify/bench.hpp"

namespace pleat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variant, values, outcome, reason, seconds)

namespace {

using Values = std::vector<std::string>;

constexpr Count kMostVariants = 100'000;

std::vector<Values> all_combinations(const TuningSpace& space) {
  std::vector<Values> all{{}};
  for (const TuningSpace::Axis& axis : space.axes) {
    if (std::ssize(all) * std::ssize(axis.values) > kMostVariants) {
      throw InputError("the tuning space has over {} variants", kMostVariants);
    }
    std::vector<Values> longer;
    for (const Values& start : all) {
      for (const std::string& value : axis.values) longer.emplace_back(start).push_back(value);
    }
    all = std::move(longer);
  }
  return all;
}

/// A line cut short by an interruption is passed over.
std::map<Values, Variant> read_journal(const std::filesystem::path& path) {
  std::map<Values, Variant> known;
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) {
    const auto entry = nlohmann::json::parse(line, nullptr, false);
    if (!entry.is_discarded()) known[entry.get<Variant>().values] = entry.get<Variant>();
  }
  return known;
}

void record(const std::filesystem::path& path, const Variant& variant) {
  if (path.empty()) return;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::app) << '\n' << nlohmann::json(variant).dump() << '\n';
}

bool ranks_before(const Variant& a, const Variant& b) {
  return std::pair(a.outcome, a.merit()) < std::pair(b.outcome, b.merit());
}

/// The one whose kernels a space varies, as the workloads might not choose it.
std::optional<Method> tuned_method(const TuningSpace& space) {
  for (const TuningSpace::Axis& axis : space.axes) {
    if (axis.key.starts_with("opencl.ffa.")) return Method::ffa;
    if (axis.key.starts_with("opencl.fourier.")) return Method::fourier;
  }
  return std::nullopt;
}

class Tuner {
 public:
  Tuner(const TuningJob& job, Backend& backend) : job_(job), backend_(backend) {}

  Variant measure(const Values& values) {
    Variant variant{.values = values};
    try {
      for (const std::string& name : job_.space.workloads) {
        Settings settings = with_variant(job_, variant);
        if (!settings.method) settings.method = tuned_method(job_.space);
        const Workload workload = make_workload(name, settings, job_.samples);
        require_runnable(backend_, workload);
        const Validation check = oracle(workload).validate(backend_, workload.settings.machine);
        if (!check.passed()) {
          return {values, Variant::Outcome::wrong,
                  fmt::format("differs from the reference on {}", name)};
        }
        variant.seconds.push_back(
            time_workload(backend_, workload, job_.repeats, job_.threads).on_device);
      }
    } catch (const LimitError& error) {
      return {values, Variant::Outcome::refused, error.what()};
    } catch (const RunError& error) {
      return {values, Variant::Outcome::failed, error.what()};
    }
    return variant;
  }

 private:
  const WorkloadOracle& oracle(const Workload& workload) {
    if (!oracles_.contains(workload.name)) {
      log::info("computing the reference's answer for {}", workload.name);
      oracles_.try_emplace(workload.name, workload, job_.threads);
    }
    return oracles_.at(workload.name);
  }

  const TuningJob& job_;
  Backend& backend_;
  std::map<std::string, WorkloadOracle> oracles_;
};

}  // namespace

double Variant::merit() const {
  double log_sum = 0;
  for (const double time : seconds) log_sum += std::log(time);
  return seconds.empty() ? 0 : std::exp(log_sum / static_cast<double>(seconds.size()));
}

Settings with_variant(const TuningJob& job, const Variant& variant) {
  Settings settings = job.base;
  for (std::size_t axis = 0; axis < variant.values.size(); ++axis) {
    find_config_key(job.space.axes[axis].key).set(settings, variant.values[axis]);
  }
  return settings;
}

std::filesystem::path journal_path(const TuningJob& job, const DeviceInfo& device) {
  // The base's values of the tuned keys have no effect, and change when a run saves its winner.
  Variant first;
  std::string identity =
      fmt::format("{} {} {} {} {} {}", program_version(), device.name, device.driver,
                  job.space.workloads, job.samples.value_or(0), job.repeats);
  for (const TuningSpace::Axis& axis : job.space.axes) {
    identity += " " + axis.key;
    first.values.push_back(find_config_key(axis.key).get(Settings{}));
  }
  identity += config_text(with_variant(job, first));
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with("kernels/")) identity += file.text;
  }
  const auto folder = cache_folder();
  if (folder.empty()) return {};
  return folder / "tuning" / fmt::format("{:016x}.jsonl", std::hash<std::string>()(identity));
}

Tuning tune(const TuningJob& job, Backend& backend) {
  const double deadline = now() + job.budget;
  std::vector<Values> untried = all_combinations(job.space);
  const Count total = std::ssize(untried);
  Tuning tuning;
  const auto known = read_journal(job.journal);
  for (const Values& values : untried) {
    if (known.contains(values)) tuning.variants.push_back(known.at(values));
  }
  std::erase_if(untried, [&](const Values& values) { return known.contains(values); });
  tuning.resumed = std::ssize(tuning.variants);

  Values centre;
  for (const TuningSpace::Axis& axis : job.space.axes) {
    centre.push_back(find_config_key(axis.key).get(job.base));
  }
  const auto distance = [&](const Values& values) {
    return std::transform_reduce(values.begin(), values.end(), centre.begin(), 0, std::plus(),
                                 std::not_equal_to());
  };
  Tuner tuner(job, backend);
  // Even with no time to spend, one variant is tried, so that repeated runs get somewhere.
  for (bool first = true; !untried.empty() && (first || now() < deadline); first = false) {
    const auto best =
        std::min_element(tuning.variants.begin(), tuning.variants.end(), ranks_before);
    if (best != tuning.variants.end() && best->outcome == Variant::Outcome::timed)
      centre = best->values;
    const auto next =
        std::min_element(untried.begin(), untried.end(),
                         [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
    const Variant& variant = tuning.variants.emplace_back(tuner.measure(*next));
    untried.erase(next);
    // A failure may be the machine's and not the variant's, so it is tried again on resuming.
    if (variant.outcome != Variant::Outcome::failed) record(job.journal, variant);
    log::info(
        "{}/{} {}: {}", tuning.variants.size(), total, fmt::join(variant.values, " "),
        variant.reason.empty() ? fmt::format("{:.3f} ms", variant.merit() * 1e3) : variant.reason);
  }
  tuning.untried = std::ssize(untried);
  std::stable_sort(tuning.variants.begin(), tuning.variants.end(), ranks_before);
  return tuning;
}

}  // namespace pleat
