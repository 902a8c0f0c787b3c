#include <fstream>
#include <sstream>

#include "backend/cpu/cpu_backend.hpp"
#include "run/journal.hpp"
#include "run/stored_search.hpp"
#include "search/pipeline.hpp"
#include "support/relayed_backend.hpp"
#include "support/scratch_folder.hpp"
#include "support/searches.hpp"

namespace pleat::test {
namespace {

/// The cpu back end, until it has set up for `lives` shapes of series.
class DyingBackend : public RelayedBackend {
 public:
  explicit DyingBackend(Count lives) : lives_(lives) {}

  std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) override {
    if (lives_-- == 0) throw RunError("the device is lost");
    return RelayedBackend::prepare(plan, usage);
  }

 private:
  Count lives_;
};

TEST(Engine, PreparesOnceForSeriesOfOneShape) {
  DyingBackend backend(1);
  Engine engine(1);
  engine.add(backend);
  const auto period_found = [&](Count length, double period) {
    SeriesHeader header{.path = "in memory", .shape = {length, 1}};
    header.load = [&](std::span<float> samples) {
      std::ranges::copy(
          pulsar_in_noise({length, 1}, {.period = period, .snr = 30, .duty_cycle = 0.06}),
          samples.begin());
      return 0.0;
    };
    const Observation observation =
        observe(std::vector{header}, {ffa_settings({40, 60}, {32, 36})});
    return pleat::search(observation, engine).candidates.at(0).peak.period;
  };
  EXPECT_NEAR(period_found(3000, 47.3), 47.3, 0.05);
  EXPECT_NEAR(period_found(3000, 53.1), 53.1, 0.05);
  EXPECT_THROW(period_found(3001, 47.3), RunError);
}

TEST(Resume, AJournalReadsBackALongRecordAtOnce) {
  const ScratchFolder scratch;
  Cleaning weights;
  weights.means.assign(1 << 22, 3);
  Journal journal(SavedWork(scratch.path()), {});
  journal.keep(weights);
  EXPECT_EQ(journal.read_back().stages().weights.value().means, weights.means);
}

TEST(Resume, GoesOnAfterADeviceErrorWithoutRepeatingWork) {
  const ScratchFolder scratch;
  std::vector<std::string> files;
  for (const Count length : {3000, 3100, 3200, 3300}) {
    const auto samples =
        pulsar_in_noise({length, 1}, {.period = 47.3, .snr = 20, .duty_cycle = 0.06});
    std::ofstream(files.emplace_back(scratch.path() / std::to_string(length)), std::ios::binary)
        .write(reinterpret_cast<const char*>(samples.data()), bytes_of<float>(length));
  }
  const Settings settings =
      ffa_settings({40, 60}, {32, 36}, {"refine.candidates=1", "subtract.snr=0"});
  const InputOptions input{.raw = true, .type = SampleType::float32, .tsamp = 1};
  const StoredSearch request{settings, complete_setup({.input = input}, settings),
                             EarlierWork::resume};
  const auto run = [&](const char* folder, std::initializer_list<Count> lives) {
    std::list<DyingBackend> backends(lives.begin(), lives.end());
    Engine engine(1);
    for (Backend& backend : backends) engine.add(backend);
    EXPECT_FALSE(search_into(scratch.path() / folder, InputFiles{files, input}, request, engine)
                     .candidates.empty());
    std::ostringstream text;
    text << std::ifstream(scratch.path() / folder / "candidates.csv").rdbuf();
    return text.str();
  };

  const std::string whole = run("whole", {4});
  EXPECT_TRUE(refuses<RunError>([&] { run("broken", {3}); }, "the device is lost"));
  EXPECT_EQ(read_journal(scratch.path() / "broken").trials.size(), 3U);
  EXPECT_EQ(run("broken", {1}), whole);

  EXPECT_TRUE(refuses<RunError>([&] { run("pair", {4, 0}); }, "the device is lost"));
  EXPECT_EQ(run("pair", {4, 4}), whole);
}

TEST(Shards, TakeEveryItemOnceAndEvenly) {
  const std::vector<double> costs{8, 1, 1, 0, 1, 4, 4, 2, 2};  // the unknown one counts as 1
  EXPECT_EQ(items_of({0, 3}, costs), (Interval{0, 1}));
  EXPECT_EQ(items_of({1, 3}, costs), (Interval{1, 6}));
  EXPECT_EQ(items_of({2, 3}, costs), (Interval{6, 9}));
  for (Count count = 1; count < 30; ++count) {
    Count end = 0;
    for (Count index = 0; index < count; ++index) {
      const Interval own = items_of({index, count}, costs);
      EXPECT_EQ(own.begin, std::exchange(end, own.end));
    }
    EXPECT_EQ(end, std::ssize(costs));
  }
}

}  // namespace
}  // namespace pleat::test
