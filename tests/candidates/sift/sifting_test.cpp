#include "candidates/sift/sifting.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace pleat::test {
namespace {

using Words = std::vector<std::string>;

/// Series of 100 s at DMs 0, 10 ... 200, so the default radius is 0.01 Hz. A step in DM smears a
/// pulse by 10.4 ms.
class Sifting : public testing::Test {
 protected:
  Sifting() {
    for (Count series = 0; series <= 20; ++series) {
      findings.inputs.emplace_back(SeriesHeader{.dm = 10.0 * static_cast<double>(series),
                                                .position = Position{100, -60},
                                                .band = Band{1200, 1500, 1, 301},
                                                .shape = {100'000, 1e-3}});
      findings.ranges.push_back({.series = series});
    }
  }

  void add(double frequency, float snr, Count dm = 50, Count width = 5, double accel = 0) {
    const Peak peak{.trial = std::ssize(findings.peaks),
                    .period = 1 / frequency,
                    .snr = snr,
                    .width = width,
                    .bins = 250};
    findings.peaks.push_back({dm / 10, peak, {accel}});
  }

  [[nodiscard]] std::vector<Candidate> candidates() const {
    Findings sifted = findings;
    sift(sifted, settings, catalogue);
    return sifted.candidates;
  }

  /// For each candidate: its S/N, and what it is flagged as.
  [[nodiscard]] Words verdicts() const {
    Words words;
    for (const Candidate& candidate : candidates()) {
      std::string& word = words.emplace_back(std::to_string(std::lround(candidate.peak.snr)));
      if (const auto& h = candidate.harmonic) {
        word += " " + std::to_string(h->numerator) + "/" + std::to_string(h->denominator) + " of " +
                std::to_string(h->parent);
      }
      if (candidate.verdict.has(Flag::interference)) word += " interference";
      if (candidate.verdict.has(Flag::undispersed)) word += " undispersed";
      if (!candidate.known.empty()) word += " " + candidate.known;
    }
    return words;
  }

  Findings findings;
  Settings settings;
  std::vector<KnownPulsar> catalogue;
};

TEST_F(Sifting, TheBestPeakStandsForItsNeighboursInEverySeries) {
  EXPECT_TRUE(candidates().empty());
  add(2.008, 15, 50, 11);  // so wide that a step in DM does not set it apart
  add(2.016, 9, 50);       // near a member of the best group, but not near its leader
  add(2, 20, 60, 5, 3.5);
  add(2.0001, 18, 60);
  add(5.3, 12);
  add(1.995, 8, 70, 11);
  EXPECT_EQ(verdicts(), (Words{"20", "12", "9"}));
  const Candidate best = candidates().at(0);
  EXPECT_EQ(best.peak, findings.peaks[2].peak);
  EXPECT_EQ(best.series, 6);
  EXPECT_EQ(best.motion.accel, 3.5);
  EXPECT_EQ(best.peak_count, 4);
  EXPECT_EQ(best.snr_by_dm, (decltype(best.snr_by_dm){{50, 15}, {60, 20}, {70, 8}}));

  settings.sift.radius = 0;
  EXPECT_EQ(candidates().size(), findings.peaks.size());
}

TEST_F(Sifting, TakesSidelobesButNotAPulsarThatIsTooStrongOrNarrowToBeOne) {
  add(2, 400);
  add(2.025, 12, 50, 42);
  add(1.965, 9, 50, 42);
  add(2.045, 30, 50, 42);
  add(1.945, 11, 50, 3);
  EXPECT_EQ(verdicts(), (Words{"400", "30", "11"}));
  settings.sift.sidelobes = false;
  EXPECT_EQ(candidates().size(), 5U);
}

TEST_F(Sifting, AWrongAccelerationShiftsTheFrequency) {
  // 3000 m/s^2 sweeps 100 Hz by 0.05 Hz each way.
  add(100, 100);
  add(100.04, 15, 50, 9, 3000);
  add(99.96, 14, 50, 9);
  EXPECT_EQ(verdicts(), (Words{"100", "14"}));
}

TEST_F(Sifting, AHarmonicMustFitInFrequencyDmAndStrength) {
  add(2, 100, 50, 6);
  add(1, 70, 50, 3);
  add(3, 40, 50, 9);
  add(2.0 * 5 / 7, 16, 50, 4);
  add(2.0 * 7 / 9, 50, 50, 4);  // 13 would be expected
  add(4.003, 60, 50, 13);
  add(6, 30, 200, 19);
  EXPECT_EQ(verdicts(),
            (Words{"100", "70 1/2 of 1", "60", "50", "40 3/2 of 1", "30", "16 5/7 of 1"}));
  settings.sift.harmonics = false;
  EXPECT_EQ(verdicts(), (Words{"100", "70", "60", "50", "40", "30", "16"}));
}

TEST_F(Sifting, APulsarSurvivesOnAnothersHarmonicAtAnotherDm) {
  for (const Count offset : {-10, 0, 10}) {
    const float share = offset == 0 ? 1 : 0.7F;
    add(2, 100 * share, 30 + offset);
    add(4, 70 * share, 30 + offset, 9);
    add(4.0001, 20 * share, 180 + offset);
  }
  const Words expected{"100", "70 2/1 of 1", "20"};
  EXPECT_EQ(verdicts(), expected);
  for (auto& input : findings.inputs) input.value().band.reset();
  EXPECT_EQ(verdicts(), expected);
}

TEST_F(Sifting, AnUnresolvedPulseIsListedAtItsFundamental) {
  add(1, 20, 50, 1);
  add(2, 21, 50, 1);
  add(3, 19, 50, 1);
  add(0.5, 10, 50, 1);
  EXPECT_EQ(verdicts(), (Words{"20", "21 2/1 of 1", "19 3/1 of 1", "10 1/2 of 1"}));
}

TEST_F(Sifting, FlagsLinesAndSignalsThatAreMeasuredToBeUndispersed) {
  findings.lines = {{60, 61}, {49.5, 50.5}, {49.7, 49.8}};
  add(50.4, 40);
  add(50.6, 39);
  add(3.17, 30, 0);
  add(3.17, 20, 10);
  add(7.31, 25, 10);
  add(7.31, 15, 0);
  // So slow and wide that every DM is as good as 0.
  for (Count dm = 0; dm <= 200; dm += 10) add(0.113, dm == 0 ? 20 : 19.5, dm, 28);
  EXPECT_EQ(verdicts(), (Words{"40 interference", "39", "30 undispersed", "25", "20"}));

  settings.sift.interference = false;
  EXPECT_EQ(verdicts(), (Words{"40", "39", "30", "25", "20"}));
}

TEST_F(Sifting, OneDmOrASearchThatStartsAboveZeroShowsNoInterference) {
  add(3.17, 30, 0);
  const auto all = std::exchange(findings.ranges, {findings.ranges[0]});
  EXPECT_EQ(verdicts(), Words{"30"});
  findings.ranges = all;
  findings.inputs[0].value().dm = 2;
  EXPECT_EQ(verdicts(), Words{"30"});
}

TEST_F(Sifting, NamesKnownPulsarsAndTheirHarmonics) {
  catalogue = {{"Doppler", 20 * (1 + 1e-4), 51, Position{104, -60}},
               {"Fast", 3 * 3.1415},
               {"OtherPeriod", 27.1828 * (1 + 3e-4)},
               {"OtherDm", 16.18, 150},
               {"OtherPlace", 14.142, 50, Position{100, -50}}};
  add(20, 100);
  add(20.0 * 7 / 9, 12);
  add(3.1415, 11);
  add(27.1828, 10);
  add(16.18, 9);
  add(14.142, 8);
  EXPECT_EQ(verdicts(),
            (Words{"100 Doppler", "12 7/9 of 1 Doppler 7/9", "11 Fast 1/3", "10", "9", "8"}));
}

TEST_F(Sifting, EveryPeakIsCountedOnceWhateverTheirOrder) {
  std::mt19937 random(1);
  const auto below = [&](Count limit) { return static_cast<Count>(random() % limit); };
  for (int i = 0; i < 5000; ++i) {
    add(0.5 + static_cast<double>(below(3000)) / 400, 7 + 300 / static_cast<float>(1 + below(300)),
        10 * below(21), 1 + below(40), static_cast<double>(below(3)));
  }
  const std::vector<Candidate> first = candidates();
  const Words words = verdicts();
  std::shuffle(findings.peaks.begin(), findings.peaks.end(), random);
  const std::vector<Candidate> second = candidates();
  ASSERT_EQ(verdicts(), words);
  Count peaks = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    EXPECT_EQ(first[i].peak, second[i].peak);
    EXPECT_EQ(first[i].snr_by_dm, second[i].snr_by_dm);
    peaks += first[i].peak_count;
    if (const auto& harmonic = first[i].harmonic) {
      ASSERT_LE(harmonic->parent, i);
      EXPECT_FALSE(first[harmonic->parent - 1].harmonic);
    }
  }
  EXPECT_EQ(peaks, 5000);
}

}  // namespace
}  // namespace pleat::test
