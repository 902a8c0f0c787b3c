#include "search/named_series.hpp"

#include <numeric>

#include "base/log.hpp"
#include "candidates/point_sources.hpp"
#include "candidates/refine/refinement.hpp"
#include "search/group_run.hpp"
#include "search/inputs/following.hpp"
#include "search/peak_collector.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr double kFoldBins = 256;    // that the Earth must not smear, at a named period
constexpr double kLookReach = 1.05;  // factor in period, each way
// A bright source is another one if it differs by so much in both its sweep and its drift.
constexpr double kApartWidths = 5;
constexpr double kApartTurns = 2;

void finish_toas(const Observation& observation, Count wanted, Refinement& refined) {
  if (wanted == 0) return;
  if (std::ssize(refined.toas) < wanted) {
    throw InputError("{}: has data enough for {} arrival times, and not for {}",
                     observation.files.front(), refined.toas.size(), wanted);
  }
  refined.toa_site = place_toas(observation, refined.toas);
  if (const Count faint = std::ranges::count(refined.toas, false, &Toa::is_shown); faint > 0) {
    log::warning("{} of the {} arrival times show no pulse, and are commented out{}", faint, wanted,
                 wanted > 1 ? "; fewer would each have more signal" : "");
  }
}

}  // namespace

Findings fold(Inputs inputs, Settings settings, const NamedPeriod& named, Engine& engine) {
  const double nominal = named.period ? *named.period : 1 / named.ephemeris.value().f0;
  if (auto* files = std::get_if<InputFiles>(&inputs)) {
    files->options.shortest_period = nominal / 2;
    files->options.is_folded = true;
  }
  // The look must see this source, wherever its period lies, or it may be taken for interference.
  settings.ranges.push_back({Bounds<double>{nominal / kLookReach, nominal * kLookReach}});
  Observation observation = observe(inputs, {settings, Purpose::series_only});
  observation.ephemeris = named.ephemeris;

  const std::string& path = observation.files.front();
  if (observation.is_filterbank() && !settings.dm) {
    throw InputError("{}: is channelised, so give the DM to fold at with --dm", path);
  }
  const TrialSpan accel = settings.accel.value_or(TrialSpan());
  const TrialSpan jerk = settings.jerk.value_or(TrialSpan());
  if (observation.inputs.size() != 1 || accel.min != accel.max || jerk.min != jerk.max ||
      settings.orbit) {
    throw InputError("{}: a fold is of one series, at one DM and one acceleration", path);
  }
  const double period = named.period ? *named.period : period_of_ephemeris(observation);
  if (!(period >= 1e-15 && period <= 1e15)) {
    throw InputError("the period is {:g} s; it must be from 1e-15 to 1e15 s", period);
  }
  const SeriesHeader& header = observation.inputs.front().value();
  const NamedFold values{period, {accel.min, jerk.min}, named.is_fixed, named.toas};
  check_named_values(header, values);
  if (named.toas.count > 0) {
    require_toa_site(observation);
    if (const double turns = std::floor(header.shape.duration() / period);
        static_cast<double>(named.toas.count) > turns) {
      throw InputError("{}: has {:g} turns, too few for {} arrival times", path, turns,
                       named.toas.count);
    }
  }
  follow_source(observation,
                std::max(period / kFoldBins,
                         header.is_points() ? 0 : observation.outputs.front().shape.tsamp));
  if (header.is_points()) {
    Findings findings = empty_findings(observation);
    findings.candidates = {PointSeries(observation, 0).fold(values)};
    finish_toas(observation, named.toas.count, findings.candidates.front().refined.value());
    return findings;
  }
  if (observation.is_filterbank() && sweep_per_dm(header.band.value()) > 0) {
    // The fit may move the DM by a turn of sweep.
    const double sweep = sweep_per_dm(header.band.value());
    const double spare = header.shape.duration() - observation.most_dm * sweep;
    observation.most_dm += std::clamp(spare / 2, 0.0, period) / sweep;
  }

  Pipeline pipeline(observation, engine);
  Residual loaded = pipeline.load();
  const auto may_be_named = [&](const PulseTrain& train) {
    const double sweep = std::abs(train.dm - header.dm.value()) * sweep_per_dm(header.band.value());
    return sweep < kApartWidths * train.ducy * train.period ||
           std::abs(1 / train.period - 1 / period) * header.shape.duration() < kApartTurns;
  };
  const Residual residual = loaded.without(pipeline.model(loaded, may_be_named).subtraction);
  Findings findings = empty_findings(observation);
  describe_cleaning(residual, findings);
  findings.candidates = {
      naming_file(path, [&] { return fold_candidate(findings, values, residual, settings); })};
  add_archives(findings, residual, settings);
  finish_toas(observation, named.toas.count, findings.candidates.front().refined.value());
  return findings;
}

void make_series(const Observation& observation, Engine& engine, const SeriesSink& sink) {
  const Machine machine = engine.machines(observation).at(0);
  std::vector<GroupBudget> budgets;
  naming_file(observation.files.front(), [&] {
    for (const RangeGroup& group : observation.outputs)
      budgets.push_back(budget_group({observation, group}, machine));
  });
  Pipeline pipeline(observation, engine);
  Residual loaded = pipeline.load();
  const Residual residual =
      loaded.without(pipeline.model(loaded, [](const PulseTrain&) { return true; }).subtraction);
  engine.drop_searchers();

  for (std::size_t index = 0; index < budgets.size(); ++index) {
    const RangeGroup& group = observation.outputs[index];
    const GroupBudget& budget = budgets[index];
    const Count count = std::ssize(group.series);
    const auto bank = machine.backend.make_bank(budget.bank_rows, group.shape.samples);
    Conditioner conditioner(&machine.backend, conditioning_of(observation, group),
                            budget.conditioned_at_once, budget.threads, nullptr);
    std::vector<float> samples(group.shape.samples);
    for (Count first = 0; first < count; first += budget.bank_rows) {
      std::vector<Count> members(std::min(budget.bank_rows, count - first));
      std::iota(members.begin(), members.end(), first);
      condition(conditioner, residual.fill(group, members, *bank, budget.threads), *bank);
      for (const Count member : members) {
        bank->get(member - first, samples);
        sink(group, group.series[member], samples);
      }
    }
  }
}

}  // namespace pleat
