#include "search/sentinels.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "backend/cpu/cpu_backend.hpp"
#include "search/inputs/inputs.hpp"
#include "support/searches.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

/// White spectra, plus a function of the time in seconds and of the channel.
class SpectraWith : public SpectrumSource {
 public:
  explicit SpectraWith(std::function<double(double, Count)> added) : added_(std::move(added)) {}

  [[nodiscard]] const SpectraHeader& header() const override { return noise_->header(); }
  void read(Interval spectra, std::span<std::byte> out) const override {
    noise_->read(spectra, out);
    auto* value = reinterpret_cast<float*>(out.data());
    for (Count time = spectra.begin; time < spectra.end; ++time) {
      for (Count channel = 0; channel < 32; ++channel)
        *value++ += sigma_ * static_cast<float>(added_(static_cast<double>(time) * 1e-3, channel));
    }
  }

 private:
  std::shared_ptr<const SpectrumSource> noise_ =
      make_simulated_spectra({.shape = {1 << 16, 1e-3}, .channels = 32, .bits = 32});
  float sigma_ = measure_channel_noise(*noise_)[16];
  std::function<double(double, Count)> added_;
};

/// 600 DMs, a sample of sweep apart.
class Watched {
 public:
  explicit Watched(std::function<double(double, Count)> added)
      : observation_(observe(
            std::make_shared<SpectraWith>(std::move(added)),
            {ffa_settings({0.016, 0.02}, {16, 16}, {"dm=0:599:1", "clean.flag_sigma=0"})})) {
    all.resize(group_.series.size());
    std::iota(all.begin(), all.end(), 0);
  }

  /// In a bank of `rows`.
  std::vector<Conditioned> by_sentinels(std::span<const Count> members, Count rows) {
    Sentinels::Measured measured;
    Sentinels sentinels(residual_, group_, conditioner_, measured, std::ssize(members));
    HostBank bank(rows, group_.shape.samples);
    std::vector<Conditioned> results;
    for (Count first = 0; first < std::ssize(members); first += rows) {
      const std::span own = members.subspan(first, std::min(rows, std::ssize(members) - first));
      sentinels.measure_about(own, bank, rows);
      std::ranges::move(sentinels.condition(own, residual_.fill(group_, own, bank, 1), bank),
                        std::back_inserter(results));
    }
    return results;
  }

  Conditioned by_itself(Count member) {
    HostBank bank(1, group_.shape.samples);
    const SampleScale scale = residual_.fill(group_, {&member, 1}, bank, 1).front().scale;
    return conditioner_.apply(bank, {&scale, 1}).front();
  }

  std::vector<Count> all;

 private:
  std::unique_ptr<Backend> backend_ = make_cpu_backend(2);
  Observation observation_;
  const RangeGroup& group_ = observation_.groups.front();
  Machine machine_{*backend_, {}, 2};
  Residual residual_{observation_, {&machine_, 1}};
  Conditioner conditioner_{backend_.get(), residual_.conditioning(group_), 2, 2, nullptr};
};

Count distinct_noises(std::span<const Conditioned> results) {
  std::set<float> noises;
  for (const Conditioned& own : results) noises.insert(own.scale.noise);
  return std::ssize(noises);
}

TEST(Sentinels, SpeakForWhiteSeriesWithinOnePercent) {
  Watched data([](double, Count) { return 0; });
  const std::vector<Conditioned> results = data.by_sentinels(data.all, 50);
  EXPECT_LT(distinct_noises(results), std::ssize(results) / 2);
  for (Count member = 0; member < std::ssize(results); member += 17)
    EXPECT_NEAR(results[member].scale.noise / data.by_itself(member).scale.noise, 1, 0.015);
}

TEST(Sentinels, MissNoHumBetweenItsNulls) {
  Watched data(
      [](double time, Count) { return 0.03 * std::cos(2 * std::numbers::pi * 50 * time); });
  const std::vector<Conditioned> results = data.by_sentinels(data.all, 50);
  Count humming = 0;
  for (Count member = 0; member < 200; ++member) {
    const Conditioned alone = data.by_itself(member);
    // A line of this power is an S/N of 7.
    if (alone.mains.empty() || alone.mains.front().power < 25) continue;
    ++humming;
    EXPECT_EQ(results[member].lines, alone.lines) << member;
  }
  EXPECT_GT(humming, 15);
  EXPECT_TRUE(results.back().lines.empty());
}

TEST(Sentinels, LeaveEverySeriesToBeWhitenedIfOneChannelIsRed) {
  const std::vector<float> red = make_noise({1 << 16, 1e-3}, {.red_knee = 3});
  Watched data([&](double time, Count channel) {
    return channel == 9 ? 4 * red[std::llround(time * 1e3)] : 0;
  });
  for (const Conditioned& own : data.by_sentinels(std::span(data.all).subspan(300, 60), 50))
    EXPECT_GT(own.condition.value().knee, 0);
}

TEST(Sentinels, DoNotDependOnTheOtherSeriesOrOnMemory) {
  Watched data(
      [](double time, Count) { return 0.02 * std::cos(2 * std::numbers::pi * 60 * time); });
  const std::vector<Conditioned> whole = data.by_sentinels(data.all, 64);
  for (const Count member : {Count{0}, Count{77}, Count{345}, data.all.back()}) {
    const Conditioned alone = data.by_sentinels({&member, 1}, 1).front();
    EXPECT_EQ(alone.scale.noise, whole[member].scale.noise);
    EXPECT_EQ(alone.condition, whole[member].condition);
  }
}

}  // namespace
}  // namespace pleat::test
