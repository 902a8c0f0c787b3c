#include "formats/series/good_times.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace pleat::test {
namespace {

using Seconds = std::bitset<64>;

/// Each good second by itself, last first.
GoodTimes good_times_of(const Seconds& seconds) {
  GoodTimes all;
  for (int i = 63; i >= 0; --i) {
    if (seconds[i]) all.push_back({1.0 * i, i + 1.0});
  }
  return in_order_and_apart(all);
}

TEST(GoodTimes, BehaveAsSetsOfSeconds) {
  std::mt19937_64 random(1);
  for (int draw = 0; draw < 200; ++draw) {
    const Seconds a = random();
    const Seconds b = random();
    EXPECT_EQ(common_to(good_times_of(a), good_times_of(b)), good_times_of(a & b));
    EXPECT_EQ(either_of(good_times_of(a), good_times_of(b)), good_times_of(a | b));
    const int first = draw % 64;
    EXPECT_EQ(good_time_in(good_times_of(a), {first + 0.25, 99}),
              static_cast<double>((a >> first).count()) - (a[first] ? 0.25 : 0));
  }
}

}  // namespace
}  // namespace pleat::test
