#include "verify/bench.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/maths/medians.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "config/config.hpp"
#include "formats/series/samples.hpp"
#include "search/budget.hpp"
#include "search/inputs/spectra_inputs.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat {
namespace {

constexpr Count kSurveySeries = 1024;  // lets a back end choose its batch as it would in a survey

double device_seconds(const Timeline& timeline) {
  double seconds = 0;
  for (const StageTime& stage : timeline.stages())
    seconds += stage.on_device && stage.name != "upload" ? stage.seconds : 0;
  return seconds;
}

/// The band of the filterbank benchmark, with as many of its DMs as suit the length.
Observation dedispersion_workload(Workload& workload) {
  const double most = std::floor(999.0 * static_cast<double>(workload.shape.samples) / (1 << 19));
  workload.settings.ranges = {
      {.period = Bounds<double>{0.2, 0.5}, .bins = Bounds<Count>{240, 260}}};
  workload.settings.dedisperse.decimation = 3;  // as for the benchmark's longer data
  workload.settings.dm = {0, std::min(most, 999.0), 1};
  return observe_spectra(
      make_simulated_spectra({.shape = workload.shape,
                              .channels = 1024,
                              .fch1 = 1582 - 200.0 / 1024,
                              .foff = -400.0 / 1024,
                              .pulsars = {{{.period = 0.3, .snr = 25}, most / 2}}}),
      {workload.settings});
}

Conditioning conditioning_for(const Workload& workload, const Plan& plan) {
  RangeGroup group{.shape = plan.shape};
  for (const RangePlan& part : plan.ranges) group.ranges.push_back(part.range);
  return conditioning_of({.settings = workload.settings}, group);
}

/// `run` does `series` series each time, and leaves its device work in the timeline. `reset` comes
/// before it, and is not timed.
void time_runs(const std::function<void()>& reset, const std::function<void()>& run, Count series,
               Timeline& timeline, Timing& timing) {
  const auto count = static_cast<double>(series);
  // An idle GPU takes a moment to reach its full clock.
  const double warm_until = now() + 0.2;
  do {
    reset();
    run();
  } while (now() < warm_until);

  timeline.clear();
  std::vector<double> by_clock;
  std::vector<double> by_events;
  for (Count repeat = 0; repeat < timing.repeats; ++repeat) {
    reset();
    const double before = device_seconds(timeline);
    const double start = now();
    run();
    by_clock.push_back((now() - start) / count);
    by_events.push_back((device_seconds(timeline) - before) / count);
  }
  timing.median = median_of(by_clock);
  timing.least = *std::min_element(by_clock.begin(), by_clock.end());
  timing.greatest = *std::max_element(by_clock.begin(), by_clock.end());
  timing.on_device = median_of(by_events);
  timing.stages = timeline.stages();
  for (StageTime& stage : timing.stages) {
    stage.calls /= timing.repeats;
    stage.bytes /= timing.repeats * series;
    stage.seconds /= static_cast<double>(timing.repeats) * count;
    stage.delay /= static_cast<double>(timing.repeats);
    if (stage.name == "upload") timing.upload = stage.seconds;
  }
  std::erase_if(timing.stages, [](const StageTime& stage) { return stage.name == "upload"; });
}

void time_search(Backend& backend, const Workload& workload, int threads, Timing& timing) {
  Timeline timeline;
  Plan plan = make_plan(workload.settings, workload.shape);
  const Count batch = backend.footprint(plan, {.series = kSurveySeries, .from_bank = true}).batch;
  plan.machine.opencl.batch = batch;
  const auto searcher = backend.prepare(plan, {.series = batch, .timeline = &timeline});

  timing.batch = searcher->footprint().batch;
  timing.trials = plan.trials();
  timing.work = plan.work();

  std::vector<std::vector<float>> noise(timing.batch);
  std::vector<SampleScale> scales(timing.batch);
  parallel_for(timing.batch, threads, [&](Count i, int) {
    noise[i] = make_noise(
        plan.shape, {.red_knee = workload.red_knee, .seed = static_cast<std::uint64_t>(i + 2)});
    scales[i] = examine_samples(noise[i], workload.name);
  });
  const Conditioning what = conditioning_for(workload, plan);
  Conditioner conditioner(
      &backend, what,
      std::min(timing.batch, Conditioner::ample_places(plan.shape, backend, threads)), threads,
      &timeline);
  const auto upload = [&] {
    const std::span<float> room = searcher->samples(0);
    parallel_for(timing.batch, threads, [&](Count i, int) {
      std::ranges::copy(noise[i], room.begin() + i * plan.shape.samples);
    });
    searcher->upload(0, scales);
    searcher->edit(0, [&](SeriesBank& /*bank*/) { return scales; });  // waits for it
  };
  const auto search = [&] {
    searcher->edit(0, [&](SeriesBank& bank) {
      std::vector<SampleScale> made;
      for (const Conditioned& series : conditioner.apply(bank, scales))
        made.push_back(series.scale);
      return made;
    });
    searcher->launch(0);
    searcher->collect(0);
  };
  time_runs(upload, search, timing.batch, timeline, timing);
}

void time_ladder(Backend& backend, const Workload& workload, int threads, Timing& timing) {
  constexpr Count kAmpleSamples = Count{1} << 28;  // on a device
  Timeline timeline;
  const Shape& shape = workload.shape;
  timing.batch = backend.capacity().is_host
                     ? threads
                     : std::clamp<Count>(kAmpleSamples / shape.samples, 1, 256);
  timing.work = shape.samples;
  timing.trials = 3 * shape.samples;
  std::vector<float> noise = make_noise(shape, {.red_knee = workload.red_knee});
  const std::vector<SampleScale> scales(timing.batch, examine_samples(noise, workload.name));
  const auto bank = backend.make_bank(timing.batch, shape.samples);
  for (Count row = 0; row < timing.batch; ++row) bank->put(row, noise);
  const LadderJob job{.passes = ladder::passes_for(shape, workload.settings.bursts.max_width),
                      .snr_min = 6,
                      .rows_at_once = timing.batch,
                      .threads = threads,
                      .timeline = &timeline};
  if (job.passes.empty())
    throw InputError("{} samples are too few to search for bursts", shape.samples);
  const auto finder = backend.make_burst_finder(workload.settings.machine.opencl, &timeline);
  const auto find = [&] {
    finder->find(job, *bank, scales, [](Count, const std::vector<Boxcar>&) {});
  };
  time_runs([] {}, find, timing.batch, timeline, timing);
}

void time_dedispersion(Backend& backend, const Observation& observation, int threads,
                       Timing& timing) {
  Timeline timeline;
  const Machine machine{backend, observation.settings.machine, threads, &timeline};
  const Residual residual(observation, {&machine, 1});
  const RangeGroup& group = observation.groups.front();
  const DedispersionPlan& plan = *group.dedispersion;
  timing.trials = group.trials();
  timing.work = std::llround(plan.additions() * static_cast<double>(group.shape.samples));
  PeakDetector peaks;
  timing.batch = budget_group({observation, group, timing.trials, {&peaks}}, machine).bank_rows;
  const auto bank = backend.make_bank(timing.batch, group.shape.samples);

  std::vector<Count> dms(timing.trials);
  std::iota(dms.begin(), dms.end(), 0);
  const auto dedisperse = [&] {
    for (Count first = 0; first < timing.trials; first += timing.batch) {
      const Count count = std::min(timing.batch, timing.trials - first);
      residual.fill(group, std::span(dms).subspan(first, count), *bank, threads);
    }
  };
  time_runs([] {}, dedisperse, timing.trials, timeline, timing);
}

}  // namespace

Workload make_workload(const std::string& name, Settings base, std::optional<Count> samples,
                       const std::function<void(Settings&)>& adjust) {
  Workload workload{.name = name, .shape = {Count{1} << 23, 64e-6}, .settings = std::move(base)};
  if (name == "direct") {
    workload.shape = {Count{1} << 16, 1e-3};
    workload.settings.method = Method::direct;
    workload.settings.ranges = {{.period = Bounds<double>{0.004, 0.48}}};
  } else if (name == "survey" || name == "coarse" || name == "short" || name == "fast") {
    apply_config(workload.settings, name);
    if (name == "coarse") workload.shape = {Count{1} << 19, 1.31072e-3};
  } else if (name == "dedisperse") {
    workload.shape.samples = Count{1} << 19;
  } else if (!workload.finds_bursts()) {
    throw InputError(
        "there is no workload '{}'; there are survey, coarse, short, fast, direct, dedisperse and "
        "bursts",
        name);
  }
  workload.shape.samples = samples.value_or(workload.shape.samples);
  Ledger().lease(Memory::host, bytes_of<float>(workload.shape.samples));
  if (adjust) adjust(workload.settings);
  if (name == "dedisperse") workload.channelised = dedispersion_workload(workload);
  return workload;
}

void require_runnable(Backend& backend, const Workload& workload) {
  if (workload.channelised) {
    residual_memory(*workload.channelised, {backend, workload.settings.machine});
  } else if (!workload.finds_bursts()) {
    std::ignore = backend.footprint(make_plan(workload.settings, workload.shape), {});
  }
}

WorkloadOracle::WorkloadOracle(const Workload& workload, int threads) {
  if (workload.channelised) {
    spectra_.emplace(*workload.channelised, threads);
    return;
  }
  if (workload.finds_bursts()) {
    std::vector<float> noise = make_noise(workload.shape, {.red_knee = workload.red_knee});
    const SampleScale scale = examine_samples(noise, workload.name);
    ladder_.emplace(workload.shape, workload.settings.bursts.max_width, std::move(noise), scale);
    return;
  }
  Plan plan = make_plan(workload.settings, workload.shape);
  const Bounds<double> period = plan.ranges.front().range.period;
  std::vector<float> samples = make_noise(workload.shape, {.red_knee = workload.red_knee});
  add_pulsar(samples, workload.shape.tsamp,
             {.period = 0.93 * std::sqrt(period.min * period.max), .snr = 25, .duty_cycle = 0.03});
  const SampleScale scale = examine_samples(samples, workload.name);
  conditioned_.emplace(conditioning_for(workload, plan), std::move(samples), scale, threads);
  series_.emplace(std::move(plan), conditioned_->samples(), conditioned_->scale(), threads);
}

Validation WorkloadOracle::validate(Backend& backend, const MachineSettings& variant) const {
  Validation validation;
  if (conditioned_) conditioned_->validate(backend, validation);
  if (series_) series_->validate(backend, variant, validation);
  if (spectra_) spectra_->validate(backend, variant, validation);
  if (ladder_) ladder_->validate(backend, variant, validation);
  return validation;
}

Timing time_workload(Backend& backend, const Workload& workload, Count repeats, int threads) {
  Timing timing{.repeats = repeats};
  if (workload.channelised) {
    time_dedispersion(backend, *workload.channelised, threads, timing);
  } else if (workload.finds_bursts()) {
    time_ladder(backend, workload, threads, timing);
  } else {
    time_search(backend, workload, threads, timing);
  }
  return timing;
}

}  // namespace pleat
