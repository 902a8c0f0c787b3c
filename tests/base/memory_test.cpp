#include "base/memory.hpp"

#include "base/errors.hpp"
#include "support/searches.hpp"

namespace pleat::test {
namespace {

constexpr Capacity kSmallDevice{400 * kMebibyte, 100 * kMebibyte, false};

TEST(Ledger, LeavesAQuarterAsideUnlessItHasALimit) {
  EXPECT_EQ(Ledger({}, kSmallDevice).left(Memory::backend), 300 * kMebibyte);
  EXPECT_EQ(Ledger(350, kSmallDevice).left(Memory::backend), 350 * kMebibyte);
  EXPECT_EQ(Ledger(999, kSmallDevice).left(Memory::backend), 400 * kMebibyte);
}

TEST(Ledger, ADeviceHasMemoryOfItsOwnAndAProcessorSharesTheHosts) {
  Ledger device(100, kSmallDevice);
  Ledger processor(100);
  for (Ledger* own : {&device, &processor}) own->lease(Memory::backend, 70 * kMebibyte);
  EXPECT_EQ(device.left(Memory::host), 100 * kMebibyte);
  EXPECT_EQ(processor.left(Memory::host), 30 * kMebibyte);
  EXPECT_TRUE(refuses<LimitError>([&] { device.lease(Memory::backend, 31 * kMebibyte); },
                                  "needs 101 MiB of device memory and may use 100 MiB"));
  EXPECT_TRUE(refuses<LimitError>([&] { processor.lease(Memory::backend, 31 * kMebibyte); },
                                  "needs 101 MiB of host memory"));
  EXPECT_EQ(device.leased(Memory::backend), 70 * kMebibyte);
}

TEST(Ledger, AStagesLeasesEndWithItsCopy) {
  Ledger standing(100);
  standing.lease(Memory::host, 10 * kMebibyte);
  Ledger stage = standing;
  stage.lease(Memory::host, 90 * kMebibyte);
  EXPECT_EQ(stage.left(Memory::host), 0);
  EXPECT_EQ(standing.left(Memory::host), 90 * kMebibyte);
}

TEST(Ledger, GrantsSomeFromHalfOfWhatIsLeftAndAlwaysOne) {
  Ledger ledger(100);
  EXPECT_EQ(ledger.lease_some(kMebibyte, 4), 4);
  EXPECT_EQ(ledger.lease_some(10 * kMebibyte, 16), 4);  // of 96 MiB
  EXPECT_EQ(ledger.lease_some(80 * kMebibyte, 16), 1);
  EXPECT_EQ(ledger.leased(Memory::host), 124 * kMebibyte);
}

}  // namespace
}  // namespace pleat::test
