#include "search/pipeline.hpp"

#include "search/budget.hpp"
#include "search/estimate.hpp"
#include "support/in_memory.hpp"
#include "support/searches.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

constexpr Shape kStagedShape{6000, 0.01};

class KeptResults : public TrialStore {
 public:
  void take(const TrialResult& result) override { trials.push_back(result); }
  void keep(const Cleaning& /*weights*/) override { FAIL() << "a series has none to keep"; }
  void keep(const RoundTrial& trial) override { stages.rounds.push_back(trial); }
  void keep(const DataModel& model) override { stages.model = model; }

  std::vector<TrialResult> trials;
  SavedStages stages;
};

/// Searches the group's periods by a method of its own.
class DetectorOf : public PeakDetector {
 public:
  explicit DetectorOf(Method method) : method_(method) {}

  [[nodiscard]] Plan plan(const Observation& observation, const RangeGroup& group) const override {
    std::vector<Range> ranges = group.ranges;
    for (Range& range : ranges) range.method = method_;
    return make_plan(observation.settings, group.shape, ranges);
  }

 private:
  Method method_;
};

class Stages : public testing::Test {
 protected:
  Stages() { engine.add(*backend); }

  [[nodiscard]] Observation observed(double snr, Overrides overrides = {}) {
    samples = pulsar_in_noise(kStagedShape, {.period = 0.473, .snr = snr, .duty_cycle = 0.06});
    return observe(std::vector{header_of(samples, kStagedShape.tsamp, &reads)},
                   {ffa_settings({0.4, 0.6}, {32, 36}, overrides)});
  }

  std::vector<float> samples;
  std::atomic<int> reads = 0;
  std::unique_ptr<Backend> backend = make_cpu_backend(1);
  Engine engine{1};
};

TEST_F(Stages, DetectorsShareOneReadingAndFindWhatEachWouldAlone) {
  const Observation observation = observed(15);
  const auto scan_with = [&](std::initializer_list<Method> methods) {
    std::list<DetectorOf> own;
    Detectors detectors;
    for (const Method method : methods) detectors.push_back(&own.emplace_back(method));
    KeptResults kept;
    Pipeline pipeline(observation, engine, {.sinks = {&kept}});
    pipeline.scan_with(pipeline.load(), detectors);
    EXPECT_EQ(kept.trials.size(), 1U);
    return kept.trials.at(0);
  };
  const TrialResult both = scan_with({Method::ffa, Method::direct});
  EXPECT_EQ(reads, 1);

  std::vector<Peak> peaks = scan_with({Method::ffa}).peaks;
  const TrialResult direct = scan_with({Method::direct});
  ASSERT_FALSE(peaks.empty() || direct.hits.empty());
  peaks.insert(peaks.end(), direct.peaks.begin(), direct.peaks.end());
  EXPECT_EQ(both.peaks, peaks);
  EXPECT_EQ(both.hits, direct.hits);
}

TEST_F(Stages, ARunThatStopsInItsModelStageKeepsItsRounds) {
  const Observation observation = observed(200);
  KeptResults first;
  const Findings whole = pleat::search(observation, engine, {.store = &first});
  ASSERT_TRUE(whole.candidates.at(0).subtracted);
  ASSERT_EQ(first.stages.rounds.size(), 2U);  // with the source, and without it

  for (const std::size_t saved : {1U, 2U}) {
    KeptResults again;
    SearchJob job{.stages = {.rounds = first.stages.rounds}, .store = &again};
    job.stages.rounds.resize(saved);
    const Findings resumed = pleat::search(observation, engine, job);
    EXPECT_EQ(again.stages.rounds.size(), 2 - saved);
    EXPECT_EQ(resumed.candidates.at(0).peak, whole.candidates[0].peak);
    EXPECT_EQ(again.trials.at(0).peaks, first.trials.at(0).peaks);
  }
}

TEST_F(Stages, TheScanDoesNotRepeatATrialOfTheSameResidual) {
  EXPECT_FALSE(pleat::search(observed(12, {"refine.candidates=0"}), engine).candidates.empty());
  EXPECT_EQ(reads, 1);
}

TEST_F(Stages, TheScanTakesNoTrialFromARoughLook) {
  const auto spectra = make_simulated_spectra(
      {.shape = {1 << 13, 1e-3},
       .channels = 64,
       .pulsars = {{{.period = 0.0177, .snr = 12, .duty_cycle = 0.1}, 400}}});
  const auto peaks_with = [&](Overrides overrides) {
    const Settings settings = ffa_settings(
        {0.017, 0.018}, {16, 16}, {"dm=0:599:1", "subtract.modes=0", "refine.candidates=0"});
    const Observation observation = observe(spectra, {with(settings, overrides)});
    EXPECT_TRUE(observation.groups.front().rough_dedispersion);
    struct : KeptResults {
      void keep(const Cleaning& /*weights*/) override {}
    } store;
    pleat::search(observation, engine, {.store = &store});
    std::map<Count, std::vector<Peak>> peaks;
    for (const TrialResult& own : store.trials) peaks[own.key.series] = own.peaks;
    return std::pair(store.stages.rounds.size(), peaks);
  };
  const auto [rounds, peaks] = peaks_with({});
  EXPECT_GT(rounds, 0U);
  EXPECT_FALSE(peaks.at(400).empty());
  EXPECT_TRUE(peaks == peaks_with({"subtract.snr=0"}).second);
}

TEST_F(Stages, AnEarlierResidualStillHasWhatALaterOneIsWithout) {
  const Observation observation = observed(200);
  Pipeline pipeline(observation, engine);
  Residual loaded = pipeline.load();
  const Residual without = loaded.without(pipeline.model(loaded).subtraction);
  const auto series_of = [&](const Residual& residual) {
    std::vector<float> own(samples.size());
    HostBank bank(own, std::ssize(own));
    residual.fill(observation.groups[0], std::array<Count, 1>{0}, bank, 1);
    return own;
  };
  const std::vector<float> noise = make_noise(kStagedShape, {});
  const std::vector<float> left = series_of(without);
  double squares = 0;
  for (std::size_t i = 0; i < left.size(); ++i) squares += std::pow(left[i] - noise[i], 2);
  EXPECT_LT(squares, 0.02 * 200 * 200);
  EXPECT_EQ(series_of(loaded), samples);
}

TEST_F(Stages, ThePlanCountsTheMemoryOfSubtracting) {
  const auto planned = [&](Overrides overrides) {
    const SeriesHeader header{.path = "a.dat", .shape = {1 << 22, 1e-3}};
    const Observation observation =
        observe(std::vector{header}, {ffa_settings({0.69, 0.71}, {480, 520}, overrides)});
    return estimate_search(observation, {*backend}, false).most.host_bytes;
  };
  // A source's model takes several copies of the series, of 16 MiB each.
  EXPECT_GT(planned({}), planned({"subtract.snr=0", "refine.candidates=0"}) + 128 * kMebibyte);
}

TEST_F(Stages, ARoundOfAFilterbankGetsTheSearcherOfItsScan) {
  const Observation observation =
      observe(make_simulated_spectra({.shape = {1 << 20, 1e-3}, .channels = 16}),
              {ffa_settings({0.69, 0.71}, {480, 520}, {"dm=0:100:5", "memory.limit_mb=2048"})});
  PeakDetector peaks;
  const RangeGroup& group = observation.groups.front();
  const auto searcher_for = [&](Count trials) {
    return budget_group({observation, group, trials, {&peaks}},
                        {*backend, observation.settings.machine, 8})
        .searchers.front();
  };
  const SearcherBudget round = searcher_for(1);
  const SearcherBudget scan = searcher_for(group.trials());
  EXPECT_EQ(round.plan.machine.memory_mb, scan.plan.machine.memory_mb);
  EXPECT_EQ(round.usage.series, scan.usage.series);
}

}  // namespace
}  // namespace pleat::test
