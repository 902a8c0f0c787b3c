#include "clean/series/lines.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "base/errors.hpp"
#include "base/maths/fft.hpp"
#include "formats/lists/zap_lists.hpp"
#include "support/scratch_folder.hpp"

namespace pleat {
namespace {

using Spans = std::vector<Bounds<double>>;

TEST(Fft, FastSizesAreTheLeastWithSmallFactors) {
  EXPECT_EQ(fast_fft_size(1), 2);
  EXPECT_EQ(fast_fft_size(13), 16);
  EXPECT_EQ(fast_fft_size(1000), 1000);
  EXPECT_EQ(fast_fft_size(1025), 1080);
}

TEST(Lines, MainsJoinsTheListedLines) {
  const Spans lines = interference_lines({.mains = 50}, {{99, 100}, {7, 8}}, 1000);
  ASSERT_EQ(lines.size(), 21U);
  EXPECT_EQ(Spans(lines.begin(), lines.begin() + 3), (Spans{{7, 8}, {49.5, 50.5}, {99, 100.5}}));
  EXPECT_EQ(lines.back(), (Bounds<double>{999.5, 1000.5}));
}

Spans zap_spans(const std::string& text) {
  const test::ScratchFolder folder;
  const std::string path = folder.path() / "lines.birds";
  std::ofstream(path) << text;
  return read_zap_lists({path}, 4);
}

TEST(ZapLists, GiveSpansOfAtLeastOneFourierBin) {
  EXPECT_EQ(
      zap_spans("#Freq Width\r\n 28 1 2\r\n\r\n60\t0.5\t2\t1\t0 # mains\nP J0437-4715 9\n7,0"),
      (Spans{{27.5, 28.5}, {55.5, 56.5}, {59.75, 60.25}, {119.5, 120.5}, {6.875, 7.125}}));
  for (const char* barycentric : {"B 10000 1", "b10000 1", "10000 1 1 0 1"}) {
    EXPECT_EQ(zap_spans(barycentric), (Spans{{9998.5, 10001.5}}));
  }
}

TEST(ZapLists, BadLinesAreRefusedByNumber) {
  for (const char* line : {"50", "50 x", "50 -1", "50 1 2.5", "50 1 1e12", "B", "50,5 0,1"}) {
    try {
      zap_spans(std::string("60 1\n") + line);
      ADD_FAILURE() << line;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find("lines.birds: line 2: "), std::string::npos);
    }
  }
}

}  // namespace
}  // namespace pleat
