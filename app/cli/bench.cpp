#include "verify/bench.hpp"

#include "base/log.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "printing.hpp"
#include "setup.hpp"

namespace pleat::app {

namespace {

constexpr double kRedKnee = 5;  // Hz

}  // namespace

int bench(const Options& options) {
  const bool has_method = options.workload != "direct" && options.workload != "dedisperse" &&
                          options.workload != "bursts";
  if (!has_method && !options.key_flags.empty())
    throw InputError("--method does not apply to the workload {}", options.workload);
  const Session session(options.backend);
  Backend& backend = session.backend();
  const Settings own = session.configure([](Settings& /*settings*/) {}).settings;
  const Workload workload =
      make_workload(options.workload, own, options.samples, from_options(options));
  refuse_idle_keys(options, workload.settings, backend.name());
  const Plan plan = make_plan(workload.settings, workload.shape);
  const bool adds = plan.is_direct() || workload.channelised;
  const std::string unit = workload.finds_bursts() ? "samples" : adds ? "additions" : "folded bins";

  const double before_start = now();
  if (workload.finds_bursts()) {
    backend.make_burst_finder(workload.settings.machine.opencl, nullptr);
  } else {
    backend.prepare(plan, {});
  }
  const double start_up = now() - before_start;
  log::info("checking {} against the reference", workload.name);
  const Validation validation =
      WorkloadOracle(workload, default_threads()).validate(backend, workload.settings.machine);
  if (!validation.passed()) {
    options.json ? print_json({{"validation", validation_json(validation)}})
                 : print_validation(validation);
    log::error("a wrong answer is not timed");
    return kFailure;
  }

  const bool on_gpu = session.device() && session.device()->is_gpu;
  const auto time = [&](const Workload& timed) {
    return time_workload(backend, timed, options.repeats.value_or(on_gpu ? 25 : 5),
                         session.threads());
  };
  const Timing timing = time(workload);
  // What conditioning costs: in the same precision, but plain, and then on red noise.
  std::optional<double> plain_ms;
  std::optional<double> red_ms;
  if (workload.settings.clean.whiten && !workload.channelised && !workload.finds_bursts()) {
    Workload other = workload;
    other.red_knee = kRedKnee;
    red_ms = time(other).median * 1e3;
    other.red_knee = 0;
    apply_config(other.settings, "plain");
    if (plan.ranges.front().is_fourier()) other.settings.method = Method::fourier;
    other.settings.machine = workload.settings.machine;
    plain_ms = time(other).median * 1e3;
  }
  const double rate = static_cast<double>(timing.work) / timing.median;
  if (options.json) {
    print_json({{"workload", workload.name},
                {"samples", workload.shape.samples},
                {"backend", backend.name()},
                {"device", backend.device()},
                {"ms_per_series", timing.median * 1e3},
                {"plain_ms_per_series", plain_ms ? Json(*plain_ms) : Json()},
                {"red_ms_per_series", red_ms ? Json(*red_ms) : Json()},
                {"ms_least", timing.least * 1e3},
                {"ms_greatest", timing.greatest * 1e3},
                {"upload_ms_per_series", timing.upload * 1e3},
                {"setup_ms", start_up * 1e3},
                {"batch", timing.batch},
                {"repeats", timing.repeats},
                {"trials", timing.trials},
                {replace_all(unit, " ", "_"), timing.work},
                {"stages", stages_json(timing.stages)},
                {"validation", validation_json(validation)}});
    return kSuccess;
  }
  print_validation(validation);
  print_stages(timing.stages);
  fmt::print("{}, {} samples, on {}: {:.3f} ms per series ({:.3f} to {:.3f} in {} batches of {})\n",
             workload.name, workload.shape.samples, backend.device(), timing.median * 1e3,
             timing.least * 1e3, timing.greatest * 1e3, timing.repeats, timing.batch);
  if (plain_ms && red_ms) {
    fmt::print("with -c plain: {:.3f} ms; on red noise with its knee at {:g} Hz: {:.3f} ms\n",
               *plain_ms, kRedKnee, *red_ms);
  }
  fmt::print("{:.3g} {} a second; upload {:.3f} ms per series; set-up {} once\n", rate, unit,
             timing.upload * 1e3, duration_text(start_up));
  return kSuccess;
}

}  // namespace pleat::app
