// Times the sifting of a million peaks on one core, in the cases that are hardest for it.
#include "candidates/sift/sifting.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/log.hpp"

namespace pleat {
namespace {

constexpr Count kPeaks = 1'000'000;
constexpr Count kDms = 1000;

/// In user and in system mode.
std::pair<double, double> cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return {seconds(usage.ru_utime), seconds(usage.ru_stime)};
}

class Workload {
 public:
  explicit Workload(double duration) : duration_(duration) {
    for (Count series = 0; series < kDms; ++series) {
      findings_.inputs.emplace_back(SeriesHeader{.dm = static_cast<double>(series),
                                                 .band = Band{1182, 1582, 0.39, 1024},
                                                 .shape = {1 << 23, duration / (1 << 23)}});
      findings_.ranges.push_back({.series = series});
    }
    findings_.lines.push_back({49.5, 50.5});
  }

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  /// `offset` is in units of 1/duration.
  void add(double frequency, double offset, double snr, double dm, double accel = 0) {
    const Peak peak{.trial = std::ssize(findings_.peaks),
                    .period = 1 / (frequency + offset / duration_),
                    .snr = static_cast<float>(snr),
                    .width = static_cast<Count>(std::exp(uniform(0, std::log(48)))),
                    .bins = 250};
    findings_.peaks.push_back({std::clamp<Count>(std::lround(dm), 0, kDms - 1), peak, {accel}});
  }

  void time(const char* name, const Settings& settings = {}) {
    std::vector<KnownPulsar> catalogue(4000);
    for (KnownPulsar& pulsar : catalogue) pulsar = {"known", uniform(0.1, 30), uniform(2, 1000)};
    const auto [user_before, system_before] = cpu_seconds();
    sift(findings_, settings, catalogue);
    const auto [user, system] = cpu_seconds();
    fmt::print("{:<26} {:>8} peaks {:>8} candidates {:5.2f} s user {:5.2f} s system\n", name,
               findings_.peaks.size(), findings_.candidates.size(), user - user_before,
               system - system_before);
  }

 private:
  double duration_;
  Findings findings_;
  std::mt19937_64 random_{1};
};

void time_scattered(const char* name, double duration, double snr_max, double radius) {
  Workload work(duration);
  for (Count i = 0; i < kPeaks; ++i) {
    work.add(work.uniform(0.1, 30), 0, work.uniform(7, snr_max), work.uniform(0, kDms));
  }
  work.time(name, {.sift = {.radius = radius}});
}

void time_sources(const char* name, Count sources, double snr, double radius) {
  Workload work(537);
  for (Count source = 0; source < sources; ++source) {
    const double frequency = work.uniform(0.1, 300);
    const double dm = work.uniform(0, kDms);
    for (Count i = 0; i < kPeaks / sources; ++i) {
      const double away = work.uniform(0, 1);
      const auto either_side = [&](double most) { return away * work.uniform(-most, most); };
      work.add(frequency, either_side(snr / 100), 7 + snr / (1 + 100 * away), dm + either_side(100),
               either_side(50));
    }
  }
  work.time(name, {.sift = {.radius = radius}});
}

}  // namespace
}  // namespace pleat

int main() {
  pleat::log::set_threshold(pleat::log::Level::error);
  pleat::time_scattered("noise, crowded", 537, 9, 1);
  pleat::time_scattered("noise, all distinct", 1e7, 9, 1);
  pleat::time_scattered("bright, crowded", 537, 1000, 1);
  pleat::time_scattered("bright, all distinct", 1e7, 1000, 1);
  pleat::time_sources("one source", 1, 2000, 1);
  pleat::time_sources("one source, sift.radius 0", 1, 2000, 0);
  pleat::time_sources("50,000 sources", 50'000, 50, 1);
}
