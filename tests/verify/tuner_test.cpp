#include "verify/tuner.hpp"

#include <fstream>
#include <set>

#include "base/errors.hpp"
#include "support/scratch_folder.hpp"
#include "support/searches.hpp"

namespace pleat::test {
namespace {

/// The reference, posing as a device on which opencl.direct.teams decides what happens. A variant
/// claims to take as many milliseconds as it has teams, so the faulty ones would rank first.
class FakeDevice : public Backend {
 public:
  static constexpr Count kWrong = 1;
  static constexpr Count kRefused = 2;
  static constexpr Count kFailing = 3;

  [[nodiscard]] std::string name() const override { return "fake"; }
  [[nodiscard]] std::string device() const override { return "fake"; }
  [[nodiscard]] Count least_bytes(const Plan& /*plan*/, const Usage& /*usage*/) const override {
    return 0;
  }
  [[nodiscard]] double estimate_seconds(const Plan& /*plan*/) const override { return 0; }

  [[nodiscard]] Footprint footprint(const Plan& plan, const Usage& /*usage*/) const override {
    if (plan.machine.opencl.direct.teams == kRefused) throw LimitError("too many teams");
    return {};
  }

  std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) override {
    prepared_.insert(plan.machine.opencl.direct.teams);
    if (plan.machine.opencl.direct.teams == kFailing) throw RunError("the device is lost");
    return std::make_unique<FakeSearcher>(plan, usage);
  }

  std::unique_ptr<BurstFinder> make_burst_finder(const OpenclSettings& settings,
                                                 Timeline* timeline) override {
    return make_reference_backend(1)->make_burst_finder(settings, timeline);
  }

  std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) override {
    return make_reference_backend(1)->measure_cells(job, block);
  }

  std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                                const StoreWindow& window) override {
    return make_reference_backend(1)->make_dedisperser(job, cleaning, window);
  }

  /// The variants that were run since the last call.
  std::set<Count> take_prepared() { return std::exchange(prepared_, {}); }

 private:
  class FakeSearcher : public HostSearcher {
   public:
    FakeSearcher(const Plan& plan, const Usage& usage)
        : HostSearcher(plan, {}),
          teams_(plan.machine.opencl.direct.teams),
          timeline_(usage.timeline),
          honest_(make_reference_backend(1)),
          searcher_(honest_->prepare(plan, usage)) {}

   private:
    std::vector<SeriesResult> search(std::span<const float> samples,
                                     std::span<const SampleScale> scales) override {
      SeriesResult result = search_series(*searcher_, samples, scales[0]);
      if (teams_ == kWrong && !result.periodograms.empty()) result.periodograms[0][0] += 0.1F;
      if (timeline_ != nullptr) {
        timeline_->add(
            {.name = "fold", .on_device = true, .end = 1e-3 * static_cast<double>(teams_)});
      }
      return {result};
    }

    Count teams_;
    Timeline* timeline_;
    std::unique_ptr<Backend> honest_;
    std::unique_ptr<Searcher> searcher_;
  };

  std::set<Count> prepared_;
};

TuningJob tuning_job(std::vector<std::string> teams, double budget) {
  return {.space = {.workloads = {"direct"}, .axes = {{"opencl.direct.teams", std::move(teams)}}},
          .samples = 1000,
          .budget = budget};
}

TEST(Tuner, RanksOnlyVariantsThatRunAndAreRight) {
  FakeDevice device;
  const TuningJob job = tuning_job({"1", "2", "3", "8", "4"}, 1e6);
  const Tuning tuning = tune(job, device);
  std::vector<std::pair<std::string, Variant::Outcome>> ranking;
  ranking.reserve(tuning.variants.size());
  for (const Variant& variant : tuning.variants) {
    ranking.emplace_back(variant.values.at(0), variant.outcome);
  }
  using enum Variant::Outcome;
  ASSERT_EQ(ranking, (decltype(ranking){
                         {"4", timed}, {"8", timed}, {"2", refused}, {"1", wrong}, {"3", failed}}));
  EXPECT_NEAR(tuning.variants[0].merit(), 4e-3, 1e-9);
  EXPECT_EQ(with_variant(job, tuning.variants[0]).machine.opencl.direct.teams, 4);
  EXPECT_EQ(tuning.variants[2].reason, "too many teams");
  EXPECT_FALSE(device.take_prepared().contains(FakeDevice::kRefused));
}

TEST(Tuner, StopsAtItsBudgetAndResumesFromADamagedJournal) {
  const ScratchFolder folder;
  FakeDevice device;
  TuningJob job = tuning_job({"4", "8", "16"}, 0);
  job.base.machine.opencl.direct.teams = 8;
  job.journal = folder.path() / "journal";
  EXPECT_EQ(tune(job, device).untried, 2);
  EXPECT_EQ(device.take_prepared(), std::set<Count>{8});

  std::ofstream(job.journal, std::ios::app) << R"({"values":["4"],"outc)";
  job.budget = 1e6;
  const Tuning resumed = tune(job, device);
  EXPECT_EQ(resumed.resumed, 1);
  EXPECT_EQ(resumed.untried, 0);
  EXPECT_EQ(device.take_prepared(), (std::set<Count>{4, 16}));

  EXPECT_EQ(tune(job, device).resumed, 3);
  EXPECT_TRUE(device.take_prepared().empty());
}

}  // namespace
}  // namespace pleat::test
