#include "printing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pleat::app {
namespace {

double gigabytes_per_second(const StageTime& stage) {
  return stage.seconds > 0 ? static_cast<double>(stage.bytes) / stage.seconds / 1e9 : 0;
}

double mean_delay_ms(const StageTime& stage) {
  return 1e3 * stage.delay / static_cast<double>(std::max<Count>(stage.calls, 1));
}

}  // namespace

void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

std::string duration_text(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 59.95) return fmt::format("{:.3g} s", seconds);
  struct Units {
    double small;  // seconds
    Count in_large;
    Count most;  // of the small ones
    const char* small_name;
    const char* large_name;
  };
  constexpr Units kUnits[] = {
      {1, 60, 3600, "s", "min"}, {60, 60, 48 * 60, "min", "h"}, {3600, 24, 100 * 24, "h", "days"}};
  for (const Units& units : kUnits) {
    if (std::round(seconds / units.small) >= static_cast<double>(units.most)) continue;
    const Count count = std::llround(seconds / units.small);
    const std::string large = fmt::format("{} {}", count / units.in_large, units.large_name);
    const Count rest = count % units.in_large;
    return rest == 0 ? large : fmt::format("{} {} {}", large, rest, units.small_name);
  }
  const double days = seconds / 86400;
  return days < 730 ? fmt::format("{:.0f} days", days) : fmt::format("{:.0f} years", days / 365.25);
}

std::string size_text(Count bytes) {
  const Count mebibytes = ceil_div(bytes, kMebibyte);
  if (mebibytes < 1024) return fmt::format("{} MiB", mebibytes);
  return fmt::format("{:.1f} GiB", static_cast<double>(mebibytes) / 1024);
}

Json stages_json(const std::vector<StageTime>& stages) {
  Json list = Json::array();
  for (const StageTime& stage : stages) {
    list.push_back({{"name", stage.name},
                    {"where", stage.on_device ? "device" : "host"},
                    {"calls", stage.calls},
                    {"ms", stage.seconds * 1e3},
                    {"mean_queued_ms", mean_delay_ms(stage)},
                    {"gb_per_s", gigabytes_per_second(stage)}});
  }
  return list;
}

void print_stages(const std::vector<StageTime>& stages) {
  fmt::print("{:<18} {:<7} {:>7} {:>11} {:>15} {:>8}\n", "stage", "where", "calls", "run ms",
             "mean queued ms", "GB/s");
  for (const StageTime& stage : stages) {
    fmt::print("{:<18} {:<7} {:>7} {:>11.3f} {:>15} {:>8}\n", stage.name,
               stage.on_device ? "device" : "host", stage.calls, stage.seconds * 1e3,
               stage.on_device ? fmt::format("{:.3f}", mean_delay_ms(stage)) : "",
               stage.bytes > 0 ? fmt::format("{:.1f}", gigabytes_per_second(stage)) : "");
  }
}

Json validation_json(const Validation& validation) {
  const WorstTrial& worst = validation.worst;
  const Tolerance tolerance = validation.tolerance;
  return {{"passed", validation.passed()},
          {"precision", precision_name(validation.precision)},
          {"tolerance", {{"absolute", tolerance.absolute}, {"relative", tolerance.relative}}},
          {"values", validation.values},
          {"values_outside_tolerance", validation.values_outside},
          {"worst",
           {{"share_of_tolerance", worst.share},
            {"range", worst.range},
            {"trial", worst.trial},
            {"period", worst.period},
            {"bins", worst.bins},
            {"width", worst.width},
            {"reference_snr", worst.expected},
            {"snr", worst.found}}},
          {"peaks", validation.peaks},
          {"hits", validation.hits},
          {"boxcars", validation.boxcars},
          {"fault_count", validation.fault_count},
          {"faults", validation.faults},
          {"conditioned_samples", validation.conditioned_samples},
          {"conditioning_difference", validation.conditioning_difference},
          {"dedispersed_samples", validation.dedispersed_samples},
          {"subband_sums", validation.subband_sums},
          {"folded_sums", validation.folded_sums},
          {"evidence_sums", validation.evidence_sums},
          {"dedispersion_loss", validation.dedispersion_loss}};
}

void print_validation(const Validation& validation) {
  const WorstTrial& worst = validation.worst;
  fmt::print(
      "{}: {} of {} S/N values are outside the tolerance; {} faults in {} peaks and {} hits\n",
      validation.passed() ? "PASS" : "FAIL", validation.values_outside, validation.values,
      validation.fault_count, validation.peaks, validation.hits);
  if (validation.values > 0) {
    const Tolerance tolerance = validation.tolerance;
    fmt::print("tolerance: {:g} + {:g} |S/N|, for {} precision\n", tolerance.absolute,
               tolerance.relative, precision_name(validation.precision));
    fmt::print(
        "worst: S/N {:.5f} against {:.5f} ({:.1f}% of the tolerance) at range {}, trial {}, period "
        "{:.9g} s, width {} of {} bins\n",
        worst.found, worst.expected, 100 * worst.share, worst.range, worst.trial, worst.period,
        worst.width, worst.bins);
  }
  if (validation.conditioned_samples > 0) {
    fmt::print("conditioning: {} samples compared; they differ by {:.2g} of the noise\n",
               validation.conditioned_samples, validation.conditioning_difference);
  }
  if (validation.dedispersed_samples > 0) {
    fmt::print(
        "dedispersion: {} samples compared; the narrowest pulse loses at most {:.2f}% of S/N\n",
        validation.dedispersed_samples, 100 * validation.dedispersion_loss);
  }
  if (validation.boxcars > 0) fmt::print("bursts: {} boxcars compared\n", validation.boxcars);
  if (validation.subband_sums > 0)
    fmt::print("subtraction: {} sums of sub-bands compared\n", validation.subband_sums);
  if (validation.folded_sums > 0)
    fmt::print("refinement: {} bins of folds compared\n", validation.folded_sums);
  if (validation.evidence_sums > 0)
    fmt::print("stacking: {} sums of evidence compared\n", validation.evidence_sums);
  for (const std::string& fault : validation.faults) fmt::print("  {}\n", fault);
}

}  // namespace pleat::app
