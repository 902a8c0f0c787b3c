#include "survey/overlap.hpp"

#include <fstream>
#include <latch>
#include <sstream>

#include "base/log.hpp"
#include "formats/spectra/filterbank_output.hpp"
#include "residual/store_folds.hpp"
#include "search/budget.hpp"
#include "support/relayed_backend.hpp"
#include "support/scratch_folder.hpp"
#include "support/searches.hpp"
#include "survey/observation_lists.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

/// It claims a memory of its own, so work overlaps as it does on a GPU.
class LikeGpu : public RelayedBackend {
 public:
  [[nodiscard]] Capacity capacity() const override {
    return {.bytes = 65536 * kMebibyte, .is_host = false};
  }
};

class Overlap : public testing::Test {
 protected:
  Overlap() {
    on_gpu.add(gpu);
    on_host.add(host);
  }

  /// Each has a bright pulsar and a faint one.
  static std::shared_ptr<const SpectrumSource> beam(std::uint64_t seed) {
    const double period = 0.21 + 0.013 * static_cast<double>(seed);
    return make_simulated_spectra(
        {.shape = {1 << 14, 1e-3},
         .channels = 32,
         .seed = seed,
         .pulsars = {{{.period = period, .snr = 80, .duty_cycle = 0.05}, 70},
                     {{.period = 0.6173, .snr = 14, .duty_cycle = 0.05}, 150}},
         .interference = {.bursts = true}});
  }

  /// Three groups, as each range has its own DMs.
  static Settings three_ranges() {
    Settings settings = ffa_settings({0.2, 0.3}, {32, 36}, {"dm=0:200", "report.candidates=0"});
    settings.ranges.push_back({Bounds<double>{0.5, 0.7}, Bounds<Count>{32, 36}});
    settings.ranges.push_back({Bounds<double>{1.1, 1.3}, Bounds<Count>{32, 36}});
    return settings;
  }

  static std::string text_in(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
  }

  LikeGpu gpu;
  RelayedBackend host;
  Engine on_gpu{2};
  Engine on_host{1};
};

TEST_F(Overlap, GroupsInLanesGiveWhatTheyDoInTurn) {
  const Observation observation = observe(beam(1), {three_ranges()});
  ASSERT_EQ(lanes_for(observation, {gpu}, 100), 3);
  ASSERT_EQ(lanes_for(observation, {host}, 100), 1);
  const Findings together = pleat::search(observation, on_gpu);
  const Findings in_turn = pleat::search(observation, on_host);
  ASSERT_GE(in_turn.candidates.size(), 2U);
  EXPECT_TRUE(
      std::ranges::equal(together.peaks, in_turn.peaks, {}, &SeriesPeak::peak, &SeriesPeak::peak));
  EXPECT_TRUE(std::ranges::equal(together.candidates, in_turn.candidates, {}, &Candidate::peak,
                                 &Candidate::peak));
}

TEST_F(Overlap, LanesThatShareAGroupGiveWhatOneDoes) {
  // The second range needs fewer accelerations, and so is a group of its own, with little work.
  Settings settings = ffa_settings({0.2, 0.24}, {120, 124},
                                   {"dm=40:100:0.25", "accel=-40000:40000", "refine.candidates=2"});
  settings.ranges.push_back({Bounds<double>{3, 3.1}, Bounds<Count>{16, 17}});
  const Observation observation = observe(beam(1), {settings});
  const TrialQueue queue(
      observation, [](const TrialKey&) { return true; }, 1);
  GroupRota rota(observation, queue, lanes_for(observation, {gpu}, queue.trials()));
  const std::vector<std::optional<Count>> turns{rota.take(), rota.take(), rota.take(), rota.take()};
  ASSERT_EQ(turns, (std::vector<std::optional<Count>>{0, 0, 1, std::nullopt}));

  const Findings together = pleat::search(observation, on_gpu);
  const Findings alone = pleat::search(observation, on_host);
  EXPECT_NEAR(alone.candidates.at(0).peak.period, 0.223, 1e-3);
  EXPECT_TRUE(
      std::ranges::equal(together.peaks, alone.peaks, {}, &SeriesPeak::peak, &SeriesPeak::peak));
  EXPECT_EQ(together.conditions.size(), alone.conditions.size());
}

TEST_F(Overlap, AListGivesWhatSeparateRunsDo) {
  const ScratchFolder folder;
  std::ofstream list(folder.path() / "list.txt");
  for (const std::uint64_t seed : {1, 2, 3}) {
    write_filterbank(*beam(seed), folder.path() / fmt::format("{}.fil", seed), false, 1);
    list << seed << ".fil\nmissing" << seed << ".fil\n" << std::flush;
  }
  const Settings settings = three_ranges();
  double done = 0;
  const StoredSearch request{
      settings, complete_setup({}, settings), EarlierWork::refuse, {.progress = [&](double share) {
        EXPECT_GE(share, std::exchange(done, share));
      }}};
  const auto rows = search_list(folder.path() / "all", folder.path() / "list.txt", request, on_gpu);
  EXPECT_GT(done, 0.8);
  ASSERT_EQ(rows.size(), 6U);
  for (const int seed : {1, 2, 3}) {
    EXPECT_NEAR(rows[2 * seed - 2].period, 0.21 + 0.013 * seed, 1e-3);
    EXPECT_EQ(rows[2 * seed - 1].status, ObservationStatus::skipped);
    const std::filesystem::path alone = folder.path() / std::to_string(seed);
    search_into(alone, InputFiles{{alone.string() + ".fil"}}, {settings, request.setup}, on_host);
    EXPECT_EQ(text_in(folder.path() / "all" / alone.filename() / "candidates.csv"),
              text_in(alone / "candidates.csv"));
  }
}

TEST_F(Overlap, MessagesComeInTheOrderOfTheList) {
  log::Held::Messages messages;
  const log::Held held(messages);
  std::latch second_has_spoken(1);
  overlap_searches(2, on_gpu, [&](Count index, Seat& /*seat*/) {
    if (index == 0) second_has_spoken.wait();
    log::info("{}", index);
    if (index == 1) second_has_spoken.count_down();
  });
  EXPECT_EQ(messages, (log::Held::Messages{{log::Level::info, "0"}, {log::Level::info, "1"}}));
}

TEST_F(Overlap, AFailureEndsTheList) {
  std::atomic<Count> begun = 0;
  const auto search = [&](Count index, Seat& seat) {
    ++begun;
    if (index == 1) throw RunError("the device is lost");
    while (true) seat.leave_if_stopped();
  };
  EXPECT_TRUE(refuses<RunError>([&] { overlap_searches(9, on_gpu, search); }, "lost"));
  EXPECT_LE(begun, 2);
}

TEST_F(Overlap, AFailureInFoldingEndsTheFitsThatWaitForIt) {
  /// It fails once the first fold is being fitted.
  struct Failing : Dedisperser {
    void dedisperse(const DedispersionPlan& /*plan*/, std::span<const Count> /*dms*/,
                    SeriesBank& /*bank*/) override {}
    void read_subbands(std::span<const SubbandSums> /*sums*/,
                       const SubbandSink& /*sink*/) override {}
    void take_out(const Subtraction& /*subtraction*/) override {}
    void fold(std::span<const SubbandFold> folds) override {
      folds.front().when_whole();
      is_fitting.wait();
      throw RunError("the device is lost");
    }
    std::latch is_fitting{1};
  } store;
  const StoreLayout layout(beam(1)->header(), {.gains = std::vector(32, 1.0F)}, 1);
  const Shape& shape = layout.shape();
  const std::vector<FoldRequest> requests(
      5, {0, plan_fold({.period = 0.2, .ducy = 0.05}, shape, shape.samples, 0, 4, nullptr)});
  std::atomic<int> fits = 0;
  const auto fit = [&](Count, Cube&) {
    if (++fits == 1) store.is_fitting.count_down();
  };
  EXPECT_TRUE(refuses<RunError>(
      [&] {
        fold_store(store, layout, requests, 4, 64 * kMebibyte, {gpu, {}, 2}, fit);
      },
      "lost"));
  EXPECT_EQ(fits, 1);
}

TEST_F(Overlap, ASearchThatNeedsAllTheMemoryGetsIt) {
  const auto sharers_within = [&](const char* limit) {
    const Observation observation =
        observe(make_simulated_spectra({.shape = {1 << 20, 1e-3}, .channels = 256}),
                {ffa_settings({2, 2.1}, {32, 36}, {"dm=0:100", limit})});
    Seat::Room room{2};
    return Seat(room, on_gpu).take(observation, {});
  };
  EXPECT_EQ(sharers_within("memory.limit_mb=1500"), 2);
  EXPECT_EQ(sharers_within("memory.limit_mb=600"), 1);  // the store takes 256 MiB
}

}  // namespace
}  // namespace pleat::test
