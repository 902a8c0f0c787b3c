#include "pipeline/bench.hpp"

#include <algorithm>
#include <cmath>

#include "io/config.hpp"
#include "io/series_file.hpp"
#include "model/errors.hpp"
#include "model/memory.hpp"
#include "simulate/signals.hpp"

namespace pleat {
namespace {

constexpr Count kSurveySeries = 1024;  // lets a back end choose its batch as it would in a survey

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double device_seconds(const Timeline& timeline) {
  double seconds = 0;
  for (const StageTime& stage : timeline.stages()) seconds += stage.on_device ? stage.seconds : 0;
  return seconds;
}

}  // namespace

Workload make_workload(const std::string& name, Settings base, std::optional<Count> samples) {
  Workload workload{.name = name, .shape = {Count{1} << 23, 64e-6}, .settings = std::move(base)};
  if (name == "direct") {
    workload.shape = {Count{1} << 16, 1e-3};
    workload.settings.method = Method::direct;
    workload.settings.ranges = {{.period = Bounds<double>{0.004, 0.48}}};
  } else if (name == "survey" || name == "coarse" || name == "short") {
    apply_config(workload.settings, name);
    if (name == "coarse") workload.shape = {Count{1} << 19, 1.31072e-3};
  } else {
    throw InputError("there is no workload '{}'; there are survey, coarse, short and direct", name);
  }
  workload.shape.samples = samples.value_or(workload.shape.samples);
  require_memory(bytes_of<float>(workload.shape.samples), host_memory(), "host");
  return workload;
}

Oracle make_oracle(const Workload& workload, int threads) {
  Plan plan = make_plan(workload.settings, workload.shape);
  const Bounds<double> period = plan.ranges.front().range.period;
  std::vector<float> samples = make_noise(workload.shape, {});
  add_pulsar(samples, workload.shape.tsamp,
             {.period = 0.93 * std::sqrt(period.min * period.max), .snr = 25, .duty_cycle = 0.03});
  const SampleScale scale = examine_samples(samples, workload.name);
  return {std::move(plan), std::move(samples), scale, threads};
}

Timing time_workload(Backend& backend, const Workload& workload, Count repeats) {
  Timeline timeline;
  const Plan plan = make_plan(workload.settings, workload.shape);
  const Count batch = backend.footprint(plan, {.series = kSurveySeries}).batch;
  const auto searcher = backend.prepare(plan, {.series = batch, .timeline = &timeline});
  Timing timing{.batch = searcher->footprint().batch, .repeats = repeats};
  const auto series = static_cast<double>(timing.batch);

  std::vector<SampleScale> scales;
  for (Count i = 0; i < timing.batch; ++i) {
    std::vector<float> noise = make_noise(plan.shape, {.seed = static_cast<std::uint64_t>(i + 2)});
    scales.push_back(examine_samples(noise, workload.name));
    std::copy(noise.begin(), noise.end(), searcher->samples(0).begin() + i * plan.shape.samples);
  }
  searcher->upload(0, scales);
  const auto search = [&] {
    const double start = now();
    searcher->launch(0);
    searcher->collect(0);
    return (now() - start) / series;
  };
  // An idle GPU takes a moment to reach its full clock.
  const double warm_until = now() + 0.2;
  search();
  while (now() < warm_until) search();
  for (const Span& span : timeline.spans()) {
    if (span.name == "upload") timing.upload += (span.end - span.start) / series;
  }

  timeline.clear();
  std::vector<double> by_clock;
  std::vector<double> by_events;
  for (Count repeat = 0; repeat < repeats; ++repeat) {
    const double before = device_seconds(timeline);
    by_clock.push_back(search());
    by_events.push_back((device_seconds(timeline) - before) / series);
  }
  timing.median = median_of(by_clock);
  timing.least = *std::min_element(by_clock.begin(), by_clock.end());
  timing.greatest = *std::max_element(by_clock.begin(), by_clock.end());
  timing.on_device = median_of(by_events);
  timing.stages = timeline.stages();
  for (StageTime& stage : timing.stages) {
    stage.calls /= repeats;
    stage.bytes /= repeats * timing.batch;
    stage.seconds /= static_cast<double>(repeats) * series;
    stage.delay /= static_cast<double>(repeats);
  }
  return timing;
}

}  // namespace pleat
