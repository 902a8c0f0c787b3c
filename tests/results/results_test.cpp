#include <gtest/gtest.h>

#include <cmath>
#include <future>
#include <numeric>
#include <random>

#include "results/report/report.hpp"
#include "results/results_h5.hpp"
#include "support/scratch_folder.hpp"

namespace pleat {
namespace {

std::vector<float> ramp(Count size, float start) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), start);
  return values;
}

/// No two fields hold the same value, so a mix-up shows.
Findings full_findings() {
  const SeriesHeader header{.path = "a.fil",
                            .format = "sigproc",
                            .source = std::string("caf\xe9\0cut", 8),
                            .telescope = "GBT",
                            .mjd = 59000.25,
                            .dm = 30.5,
                            .barycentric = false,
                            .position = Position{0, -12.5},
                            .band = Band{1200, 1500, 3.125, 97},
                            .shape = {4096, 1e-3}};
  const Refinement refined{.period = {0.2500001, 2e-7},
                           .dm = {30.25, 0.75},
                           .accel = {-3, NAN},
                           .ducy = {0.04, 0.002},
                           .phase = 0.625,
                           .snr = 31.5,
                           .log10_false_alarm = -200,
                           .snr_other_times = 28.5,
                           .profile = ramp(8, 1),
                           .model = ramp(8, 2),
                           .time_phase = ramp(32, 3),
                           .frequency_phase = ramp(16, 4),
                           .subband_frequencies = ramp(2, 1300),
                           .dms = ramp(3, 29),
                           .dm_snrs = ramp(3, 20),
                           .subint_snrs = ramp(4, 9),
                           .pulse_snrs = ramp(6, 1)};
  const Peak peak{1, 77, 0.25, 30.125F, 3, 64, 62};
  return {
      .inputs = {std::nullopt, header, SeriesHeader{.shape = {10, 1}}, std::nullopt},
      .channelised_files = {"a.fil", "b.fil"},
      .presto_block = 2400,
      .skipped = {{"c.fil", "why"}},
      .ranges = {{1, 2, 0.1, 0.9, 48, 52, 999, 4.5, 2e-3, 2048, 7, -9, 12, 0.02, 0.4}},
      .lines = {{49.5, 50.5}},
      .flagged = FlagSummary{97, 5, 16, 2, 0.17},
      .flag_map = FlagMap{1.5, {1500, 1400, 1300}, {0, 1, 0, 1, 1, 0}},
      .suppressed_modes = 3,
      .conditions = {{1, {2, 3, 4, 5, 0.06, 7, 0.8, 0.09, 60}}},
      .found_lines = {{59.5, 60.25}},
      .peaks = {{1, peak, {-3}}, {2, {0, 5, 0.5, 9, 4, 48, 46}, {6}}},
      .hits = {{1, {1, 2, 3, 4, 5, 0.6, 7, 8, 9, 10}, {11}}},
      .candidates = {{1, peak, {-3}, 12, {{29, 20}, {30.5, 30}}, {}, {}, true, "B1 2/1", refined},
                     {2,
                      peak,
                      {6},
                      1,
                      {},
                      Harmonic{1, 3, 2},
                      Verdict()
                          .with(Reason::narrowband)
                          .with(Reason::few_pulses)
                          .with(Reason::explained)
                          .with(Reason::chance)}},
      .overview = {1, {-3}, {{2, 0.3, 4, 7.5}}, {{0.5, 9, 8}, {100, 1.25, 1}}}};
}

const Provenance kMadeBy{"version: 1\n", "cpu", "a processor", "0.0.9"};

StoredResults stored(const Findings& findings) {
  const test::ScratchFolder folder;
  OutputFile file(folder.path() / "results.h5", false);
  ResultsWriter(file).finish(findings, kMadeBy);
  file.publish();
  return read_results(file.path());
}

TEST(Results, WhatWasSearchedComesBack) {
  const auto [found, provenance] = stored(full_findings());
  EXPECT_EQ(provenance.version, "0.0.9");
  ASSERT_EQ(found.inputs.size(), 4);
  EXPECT_FALSE(found.inputs[0] || found.inputs[3]);
  const SeriesHeader& header = found.header(1);
  EXPECT_EQ(header.barycentric, false);
  EXPECT_EQ(header.position.value_or(Position()).dec, -12.5);
  EXPECT_EQ(header.band.value_or(Band()).channel_width, 3.125);
  const SeriesHeader& bare = found.header(2);
  EXPECT_FALSE(bare.mjd || bare.dm || bare.barycentric || bare.position || bare.band);
  const SearchedRange& range = found.ranges.at(0);
  EXPECT_EQ(std::tuple(range.detrend_width, range.tsamp, range.samples, range.accels),
            std::tuple(4.5, 2e-3, 2048, 7));
  EXPECT_EQ(found.lines, full_findings().lines);
}

TEST(Results, WhatWasDoneComesBack) {
  const Findings given = full_findings();
  const Findings found = stored(given).findings;
  EXPECT_EQ(std::pair(found.ranges.at(0).ducy_min, found.ranges[0].ducy_max), std::pair(0.02, 0.4));
  const FlagMap map = found.flag_map.value_or(FlagMap());
  EXPECT_EQ(map.block_length, 1.5);
  EXPECT_EQ(map.frequencies, given.flag_map->frequencies);
  EXPECT_EQ(map.cells, given.flag_map->cells);
  EXPECT_EQ(found.conditions.at(0).series, 1);
  EXPECT_EQ(found.conditions[0].condition, given.conditions[0].condition);
  EXPECT_EQ(found.found_lines, given.found_lines);
  const NoisePoint point = found.overview.noise.at(0);
  EXPECT_EQ(std::tuple(point.frequency, point.power, point.model), std::tuple(0.5, 9, 8));
}

TEST(Results, TheLargestFlagMapTakesLittleRoom) {
  constexpr Count kChannels = 4096;
  constexpr Count kBlocks = 8192;
  FlagMap map{1, std::vector<double>(kChannels), std::vector<std::uint8_t>(kChannels * kBlocks)};
  std::iota(map.frequencies.begin(), map.frequencies.end(), 1000);
  std::mt19937 random(1);
  for (Count i = 0; i < 30000; ++i) map.cells[random() % map.cells.size()] = 1;
  for (Count b = 0; b < kBlocks; ++b) std::fill_n(&map.cells[b * kChannels + 700], 300, 1);

  const test::ScratchFolder folder;
  OutputFile file(folder.path() / "results.h5", false);
  ResultsWriter(file).finish({.flag_map = map}, kMadeBy);
  file.publish();
  EXPECT_LT(std::filesystem::file_size(file.path()), 400'000);
  const Findings found = read_results(file.path()).findings;
  EXPECT_TRUE(found.flag_map.value_or(FlagMap()).cells == map.cells);
  EXPECT_LT(report_html(found, kMadeBy, 10).size(), report_html({}, kMadeBy, 10).size() + 110'000);
}

TEST(Results, ThreadsWriteAndReadAtOnce) {
  std::vector<std::future<StoredResults>> runs(4);
  for (auto& run : runs) run = std::async(std::launch::async, stored, full_findings());
  for (auto& run : runs) EXPECT_EQ(run.get().findings.lines, full_findings().lines);
}

TEST(Results, WhatWasFoundComesBack) {
  const Findings given = full_findings();
  const Findings found = stored(given).findings;
  EXPECT_EQ(found.hits.at(0).hit, given.hits[0].hit);
  EXPECT_EQ(found.hits[0].motion.accel, 11);
  EXPECT_EQ(found.candidates.at(0).snr_by_dm, given.candidates[0].snr_by_dm);
  EXPECT_EQ(found.candidates[0].flags(), "known");
  EXPECT_EQ(found.candidates.at(1).flags(), "harmonic interference transient echo noise");
  EXPECT_EQ(found.candidates[1].verdict, given.candidates[1].verdict);
  EXPECT_FALSE(found.candidates[1].refined);
  const Refinement refined = found.candidates[0].refined.value_or(Refinement());
  EXPECT_TRUE(std::isnan(refined.accel.error));
  EXPECT_EQ(refined.phase, 0.625);
  EXPECT_EQ(refined.snr_other_times, 28.5);
  EXPECT_EQ(refined.subint_snrs, ramp(4, 9));
  EXPECT_EQ(refined.frequency_phase, ramp(16, 4));
}

TEST(Results, EveryBoxcarComesBackFromItsPhase) {
  Findings given = full_findings();
  for (const Count bins : {2, 7, 250, 8191}) {
    for (Count first = 0; first < bins; ++first) {
      for (const Count width : {Count{1}, bins / 2, bins - 1}) {
        given.peaks.push_back({1, {0, 0, 1, 8, width, bins, first}});
      }
    }
  }
  EXPECT_TRUE(std::ranges::equal(stored(given).findings.peaks, given.peaks, {}, &SeriesPeak::peak,
                                 &SeriesPeak::peak));
}

TEST(Results, HoldAllThatTheReportShows) {
  for (const Findings& given : {full_findings(), Findings()}) {
    const auto [found, provenance] = stored(given);
    EXPECT_TRUE(report_html(found, provenance, 10) == report_html(given, kMadeBy, 10));
  }
}

}  // namespace
}  // namespace pleat
