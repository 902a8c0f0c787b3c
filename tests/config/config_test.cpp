#include <map>

#include "base/errors.hpp"
#include "config/config_keys.hpp"
#include "support/searches.hpp"

namespace pleat::test {
namespace {

/// A valid value for each key that is not its default.
std::map<std::string, std::string> unusual_values() {
  std::map<std::string, std::string> values;
  for (const ConfigKey& key : config_keys()) {
    for (const char* value : {"1.2345678901234567", "0.12345678901234566", "2", "64", "ptx",
                              "direct", "riptide", "power", "out_of_order", "mapped", "general",
                              "half", "true", "false", "100:200:3", "parkes", "1e-12"}) {
      if (value == key.get({})) continue;
      Settings scratch;
      if (refuses<InputError>([&] { key.set(scratch, value); }, "")) continue;
      values.emplace(key.name, value);
    }
  }
  return values;
}

Settings through_text(const Settings& settings, std::string_view prefix = "") {
  Settings copy;
  apply_config_text(copy, config_text(settings, prefix), "written config");
  return copy;
}

TEST(ConfigText, EachKeyRoundTripsAndDisturbsNoOther) {
  const auto values = unusual_values();
  ASSERT_EQ(values.size(), config_keys().size());
  for (const auto& [name, value] : values) {
    Settings settings;
    find_config_key(name).set(settings, value);
    const Settings copy = through_text(settings);
    EXPECT_NE(find_config_key(name).get(copy).find(value.substr(0, value.find(':'))),
              std::string::npos)
        << name;
    for (const ConfigKey& key : config_keys()) {
      EXPECT_EQ(key.get(copy), key.name == name ? key.get(settings) : key.get({}))
          << name << ", " << key.name;
    }
  }
}

TEST(ConfigText, RangesRoundTripExactly) {
  const Settings settings{.ranges = {{Bounds<double>{0.1 + 0.2, 1.0 / 3}, Bounds<Count>{17, 19}, 0},
                                     {.period = Bounds<double>{1e-7, 2e9}},
                                     {.bins = Bounds<Count>{2, 8192}, .detrend_width = 2.5},
                                     {}}};
  const Settings copy = through_text(settings);
  ASSERT_EQ(copy.ranges.size(), settings.ranges.size());
  for (std::size_t i = 0; i < copy.ranges.size(); ++i) {
    EXPECT_TRUE(copy.ranges[i].period == settings.ranges[i].period) << i;
    EXPECT_TRUE(copy.ranges[i].bins == settings.ranges[i].bins) << i;
    EXPECT_TRUE(copy.ranges[i].detrend_width == settings.ranges[i].detrend_width) << i;
  }
}

TEST(ConfigText, APrefixLeavesOtherKeysOut) {
  const Settings copy =
      through_text(with({}, {"opencl.ffa.teams=4", "threshold.snr_min=9"}), "opencl.");
  EXPECT_EQ(copy.machine.opencl.ffa.teams, 4);
  EXPECT_EQ(copy.threshold.snr_min, ThresholdSettings().snr_min);
}

}  // namespace
}  // namespace pleat::test
