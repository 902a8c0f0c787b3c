#include "config/config_keys.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "config/sites.hpp"

namespace pleat {
namespace {

constexpr double kHuge = 1e18;

template <typename T>
T parse_as(std::string_view text, Bounds<double> allowed) {
  const double value = parse_within(text, allowed);
  if (std::is_integral_v<T> && value != std::floor(value)) {
    throw InputError("'{}' is not a whole number", trim(text));
  }
  return static_cast<T>(value);
}

template <typename T>
struct Numeric {
  Bounds<double> allowed;
  [[nodiscard]] T parse(std::string_view text) const { return parse_as<T>(text, allowed); }
  [[nodiscard]] std::string format(T value) const { return fmt::format("{}", value); }
};

struct PowerOfTwo : Numeric<Count> {
  [[nodiscard]] Count parse(std::string_view text) const {
    const Count value = Numeric::parse(text);
    if (!std::has_single_bit<std::uint64_t>(value))
      throw InputError("{} is not a power of two", value);
    return value;
  }
};

/// The names are in the order of the enumerators.
template <typename Enum>
struct Choice {
  std::vector<std::string> names;
  [[nodiscard]] Enum parse(std::string_view text) const {
    const auto found = std::find(names.begin(), names.end(), lowercase(std::string(trim(text))));
    if (found == names.end())
      throw InputError("'{}' is not one of {}", text, fmt::join(names, ", "));
    return static_cast<Enum>(found - names.begin());
  }
  [[nodiscard]] std::string format(Enum value) const {
    return names[static_cast<std::size_t>(value)];
  }
};

struct Switch {
  [[nodiscard]] static bool parse(std::string_view text) {
    const std::string word = lowercase(std::string(trim(text)));
    if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
    if (word == "false" || word == "no" || word == "off" || word == "0") return false;
    throw InputError("'{}' is not true or false", text);
  }
  [[nodiscard]] static std::string format(bool value) { return value ? "true" : "false"; }
};

/// Empty for none.
struct Path {
  [[nodiscard]] static std::string parse(std::string_view text) { return std::string(text); }
  [[nodiscard]] static std::string format(const std::string& path) {
    return "'" + replace_all(path, "'", "''") + "'";
  }
};

/// One to a line.
struct Paths {
  [[nodiscard]] static std::vector<std::string> parse(std::string_view text) {
    const auto paths = nonempty_pieces(text, "\n");
    return {paths.begin(), paths.end()};
  }
  [[nodiscard]] static std::string format(std::vector<std::string> paths) {
    for (std::string& path : paths) path = Path::format(path);
    return fmt::format("[{}]", fmt::join(paths, ", "));
  }
};

/// Such as 0-15,200, or 0:15 as PRESTO writes it.
struct Channels {
  [[nodiscard]] static std::vector<Bounds<Count>> parse(std::string_view text) {
    std::vector<Bounds<Count>> spans;
    for (const std::string_view item : nonempty_pieces(text, ",;")) {
      const auto ends = split(item, "-:");
      if (ends.size() > 2) throw InputError("'{}' is not a channel, nor FIRST-LAST", item);
      const auto first = parse_as<Count>(ends.front(), {0, 1e9});
      const auto last = parse_as<Count>(ends.back(), {0, 1e9});
      spans.push_back({std::min(first, last), std::max(first, last)});
    }
    return spans;
  }
  [[nodiscard]] static std::string format(const std::vector<Bounds<Count>>& spans) {
    std::vector<std::string> items;
    items.reserve(spans.size());
    for (const auto& span : spans) items.push_back(fmt::format("{}-{}", span.min, span.max));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
};

/// MIN:MAX:STEP, MIN:MAX or one value.
struct Trials {
  Bounds<double> allowed;
  double least_step = 1e-9;
  [[nodiscard]] TrialSpan parse(std::string_view text) const {
    const auto parts = split(text, ":");
    if (parts.size() > 3) throw InputError("'{}' is not of the form MIN:MAX[:STEP]", text);
    TrialSpan span{parse_within(parts[0], allowed),
                   parse_within(parts[parts.size() > 1 ? 1 : 0], allowed)};
    if (span.min > span.max) throw InputError("the range {} is impossible: MIN is over MAX", text);
    if (parts.size() == 3) span.step = parse_within(parts[2], {least_step, kHuge});
    return span;
  }
  [[nodiscard]] static std::string format(const TrialSpan& span) {
    return span.step ? fmt::format("[{}, {}, {}]", span.min, span.max, *span.step)
                     : fmt::format("[{}, {}]", span.min, span.max);
  }
};

struct Orbits {
  [[nodiscard]] static OrbitSpan parse(std::string_view text) {
    const auto parts = split(text, ":");
    if (parts.size() != 3) throw InputError("'{}' is not of the form PB_MIN:PB_MAX:X_MAX", text);
    const OrbitSpan span{
        {parse_within(parts[0], {1e-3, 1e12}), parse_within(parts[1], {1e-3, 1e12})},
        parse_within(parts[2], {1e-12, 1e6})};
    if (span.period.min > span.period.max)
      throw InputError("the orbits {} are impossible: PB_MIN is over PB_MAX", text);
    return span;
  }
  [[nodiscard]] static std::string format(const OrbitSpan& span) {
    return fmt::format("[{}, {}, {}]", span.period.min, span.period.max, span.size);
  }
};

/// Empty for the header's.
struct Place : Path {
  [[nodiscard]] static std::string parse(std::string_view text) {
    if (!text.empty()) parse_site(text);
    return std::string(text);
  }
};

template <typename Codec>
struct OrAuto {
  using Value = std::optional<decltype(std::declval<Codec>().parse(""))>;
  Codec codec;
  [[nodiscard]] Value parse(std::string_view text) const {
    return lowercase(std::string(trim(text))) == "auto" ? Value() : codec.parse(text);
  }
  [[nodiscard]] std::string format(const Value& value) const {
    return value ? codec.format(*value) : "auto";
  }
};

template <typename Codec>
OrAuto<Codec> or_auto(Codec codec) {
  return {std::move(codec)};
}

Numeric<double> real(double min, double max) {
  return {{min, max}};
}

Numeric<Count> whole(double min, double max) {
  return {{min, max}};
}

template <typename Field, typename Codec>
ConfigKey key(const char* name, KeyUse use, Field field, const Codec& codec, char separator = ':') {
  return {name, use,
          [=](Settings& settings, std::string_view text) { field(settings) = codec.parse(text); },
          [=](const Settings& settings) { return codec.format(field(settings)); }, separator};
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

template <typename T>
Bounds<T> parse_bounds(std::string_view text, Bounds<double> allowed) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw InputError("'{}' is not of the form MIN:MAX", text);
  return {parse_as<T>(text.substr(0, colon), allowed),
          parse_as<T>(text.substr(colon + 1), allowed)};
}

}  // namespace

#define PLEAT_FIELD(member) ([](auto& settings) -> auto& { return settings.member; })
#define PLEAT_KEY(member, use, codec) key(#member, use, PLEAT_FIELD(member), codec)
#define PLEAT_OPENCL_KEY(field, kind) \
  key(#field, {Part::machine, Need::opencl}, PLEAT_FIELD(machine.field), kind)

const std::vector<ConfigKey>& config_keys() {
  constexpr KeyUse kInput{Part::input};
  constexpr KeyUse kCleaning{Part::cleaning};
  constexpr KeyUse kSpectra{Part::cleaning, Need::filterbank};
  constexpr KeyUse kChannels{Part::input, Need::filterbank};
  constexpr KeyUse kLook{Part::look};
  constexpr KeyUse kModes{Part::look, Need::filterbank};
  constexpr KeyUse kSeries{Part::series};
  constexpr KeyUse kFrame{Part::frame};
  constexpr KeyUse kScan{Part::scan};
  constexpr KeyUse kTree{Part::scan, Need::tree};
  constexpr KeyUse kDirect{Part::scan, Need::direct};
  constexpr KeyUse kPower{Part::scan, Need::raw_power};
  constexpr KeyUse kBursts{Part::bursts};
  constexpr KeyUse kStack{Part::stack};
  constexpr KeyUse kSifting{Part::sifting};
  constexpr KeyUse kNaming{Part::naming};
  constexpr KeyUse kFolding{Part::folding};
  constexpr KeyUse kFollowUp{Part::follow_up, Need::refinement};
  constexpr KeyUse kReport{Part::report};
  constexpr KeyUse kMachine{Part::machine};
  constexpr KeyUse kEarlier{Part::earlier};
  static const std::vector<ConfigKey> keys{
      PLEAT_KEY(method, kScan, or_auto(Choice<Method>{{kMethodNames.begin(), kMethodNames.end()}})),
      PLEAT_KEY(period_grid, kScan, (Choice<PeriodGrid>{{"tiered", "riptide"}})),
      key("detrend.width", kScan, PLEAT_FIELD(detrend_width), or_auto(real(0, kHuge))),
      PLEAT_KEY(dm, kInput, or_auto(Trials{{0, 1e6}})),
      PLEAT_KEY(accel, kFrame, or_auto(Trials{{-1e6, 1e6}})),
      PLEAT_KEY(jerk, kFrame, or_auto(Trials{{-1e6, 1e6}})),
      PLEAT_KEY(orbit, kScan, or_auto(Orbits())),
      PLEAT_KEY(step_smearing, kSeries, real(0.01, 1000)),
      PLEAT_KEY(barycentre, kFrame, or_auto(Switch())),
      key("site", kFrame, PLEAT_FIELD(site), Place(), ','),
      PLEAT_KEY(par, kFrame, Path()),
      PLEAT_KEY(reach.period, kScan, or_auto(real(1e-18, kHuge))),
      PLEAT_KEY(reach.turns, kEarlier, real(2, 1e6)),
      PLEAT_KEY(reach.dm, kEarlier, real(1, 1e5)),
      PLEAT_KEY(stack.pdot, kStack, or_auto(Trials{{-1e-3, 1e-3}, 1e-30})),
      PLEAT_KEY(dedisperse.decimation, kSpectra, or_auto(whole(1, 65536))),
      PLEAT_KEY(dedisperse.subbands, kSpectra, or_auto(whole(1, 4096))),
      PLEAT_KEY(dedisperse.spectral_index, kSpectra, or_auto(real(-6, 6))),
      PLEAT_KEY(clean.bandpass, kSpectra, Switch()),
      PLEAT_KEY(clean.flag_sigma, kSpectra, real(0, 1000)),
      PLEAT_KEY(clean.block, kSpectra, or_auto(real(1e-9, 1e9))),
      PLEAT_KEY(clean.zero_dm, kSpectra, Switch()),
      key("clean.channels", kChannels, PLEAT_FIELD(clean.channels), Channels(), ','),
      PLEAT_KEY(clean.mask, kChannels, Path()),
      PLEAT_KEY(clean.mend, kCleaning, Switch()),
      PLEAT_KEY(clean.mains, kCleaning, or_auto(real(0, 1e6))),
      PLEAT_KEY(clean.mains_width, kInput, real(1e-6, 1e6)),
      key("clean.zap", kInput, PLEAT_FIELD(clean.zap), Paths(), '\n'),
      PLEAT_KEY(clean.whiten, kSeries, Switch()),
      PLEAT_KEY(subtract.snr, kLook, real(0, 1e9)),
      PLEAT_KEY(subtract.modes, kModes, whole(0, 32)),
      PLEAT_KEY(bursts.search, kBursts, or_auto(Switch())),
      PLEAT_KEY(bursts.max_width, kBursts, real(1e-9, 1e6)),
      PLEAT_KEY(score.scale, kScan, (Choice<Scale>{{"exact", "riptide"}})),
      PLEAT_KEY(score.width_growth, kTree, real(1, 100)),
      PLEAT_KEY(score.max_duty, kTree, or_auto(real(0, 0.5))),
      PLEAT_KEY(threshold.snr_min, kScan, or_auto(real(0, kHuge))),
      PLEAT_KEY(threshold.floor_sigma, kScan, real(0, 1000)),
      PLEAT_KEY(threshold.peak_radius, kScan, real(0.01, 1000)),
      PLEAT_KEY(sift.radius, kSifting, real(0, 1e6)),
      PLEAT_KEY(sift.sidelobes, kSifting, Switch()),
      PLEAT_KEY(sift.harmonics, kSifting, Switch()),
      PLEAT_KEY(sift.interference, kSifting, Switch()),
      PLEAT_KEY(sift.transients, kSifting, Switch()),
      PLEAT_KEY(sift.noise, kSifting, Switch()),
      PLEAT_KEY(sift.folds, kSifting, Switch()),
      PLEAT_KEY(sift.catalogue, kNaming, Path()),
      PLEAT_KEY(refine.candidates, kSifting, or_auto(whole(0, 1e6))),
      PLEAT_KEY(refine.subints, kFolding, whole(4, 1024)),
      PLEAT_KEY(refine.subbands, kFolding, whole(2, 1024)),
      PLEAT_KEY(refine.sefd, kFollowUp, or_auto(real(1e-6, 1e12))),
      PLEAT_KEY(refine.archives, kFollowUp, Switch()),
      PLEAT_KEY(report.candidates, kReport, whole(0, 1e6)),
      PLEAT_KEY(direct.step, kDirect, real(0.001, 1e6)),
      PLEAT_KEY(direct.downsample, kDirect, whole(1, 1e9)),
      PLEAT_KEY(direct.noise, kDirect, (Choice<NoiseModel>{{"gaussian", "power"}})),
      PLEAT_KEY(direct.noise_mean, kPower, or_auto(real(1e-37, 1e37))),
      PLEAT_KEY(direct.false_alarm, kPower, real(1e-200, 0.5)),
      PLEAT_KEY(direct.max_additions, kDirect, real(0, 1e30)),
      key("memory.limit_mb", kMachine, PLEAT_FIELD(machine.memory_mb), or_auto(whole(1, 1e12))),
      key("cpu.precision", {Part::machine, Need::cpu}, PLEAT_FIELD(machine.cpu.precision),
          or_auto(Choice<Precision>{{"half", "single"}})),
      PLEAT_OPENCL_KEY(opencl.batch, or_auto(whole(1, 4096))),
      PLEAT_OPENCL_KEY(opencl.chunk_mb, or_auto(whole(1, 1e12))),
      PLEAT_OPENCL_KEY(opencl.hit_capacity, whole(1, 1e9)),
      PLEAT_OPENCL_KEY(opencl.queue, (Choice<QueueOrder>{{"in_order", "out_of_order"}})),
      PLEAT_OPENCL_KEY(opencl.max_in_flight, whole(1, 65536)),
      PLEAT_OPENCL_KEY(opencl.buffers, or_auto(Choice<BufferKind>{{"copied", "pinned", "mapped"}})),
      PLEAT_OPENCL_KEY(opencl.spot_check, real(0, 1)),
      PLEAT_OPENCL_KEY(opencl.ffa.precision, or_auto(Choice<Precision>{{"half", "single"}})),
      PLEAT_OPENCL_KEY(opencl.ffa.kernel, (Choice<FfaKernel>{{"tiled", "general"}})),
      PLEAT_OPENCL_KEY(opencl.ffa.pass_levels, whole(1, 8)),
      PLEAT_OPENCL_KEY(opencl.ffa.first_pass_levels, whole(1, 8)),
      PLEAT_OPENCL_KEY(opencl.ffa.local_levels, whole(1, 4)),
      PLEAT_OPENCL_KEY(opencl.ffa.tile_rows, whole(2, 256)),
      PLEAT_OPENCL_KEY(opencl.ffa.tile_bins, or_auto(whole(16, 2048))),
      PLEAT_OPENCL_KEY(opencl.ffa.lanes, (PowerOfTwo{whole(8, 256)})),
      PLEAT_OPENCL_KEY(opencl.ffa.teams, whole(1, 128)),
      PLEAT_OPENCL_KEY(opencl.ffa.instructions,
                       (Choice<Instructions>{{"portable", "ptx", "ptx_sm90"}})),
      PLEAT_OPENCL_KEY(opencl.ffa.fold_registers, or_auto(whole(32, 255))),
      PLEAT_OPENCL_KEY(opencl.ffa.screen_registers, or_auto(whole(32, 255))),
      PLEAT_OPENCL_KEY(opencl.fourier.precision, or_auto(Choice<Precision>{{"half", "single"}})),
      PLEAT_OPENCL_KEY(opencl.fourier.group, (PowerOfTwo{whole(16, 256)})),
      PLEAT_OPENCL_KEY(opencl.fourier.registers, or_auto(whole(64, 255))),
      PLEAT_OPENCL_KEY(opencl.direct.trials_per_launch, whole(1, 1e9)),
      PLEAT_OPENCL_KEY(opencl.direct.levels_per_launch, whole(0, 1000)),
      PLEAT_OPENCL_KEY(opencl.direct.vector_width, (PowerOfTwo{whole(1, 8)})),
      PLEAT_OPENCL_KEY(opencl.direct.lanes, (PowerOfTwo{whole(1, 1024)})),
      PLEAT_OPENCL_KEY(opencl.direct.teams, whole(1, 128)),
      PLEAT_OPENCL_KEY(opencl.dedisperse.group, (PowerOfTwo{whole(8, 1024)})),
      PLEAT_OPENCL_KEY(opencl.dedisperse.samples_per_item, whole(1, 32)),
      PLEAT_OPENCL_KEY(opencl.dedisperse.local_kb, whole(1, 256)),
      PLEAT_OPENCL_KEY(opencl.bursts.group, (PowerOfTwo{whole(8, 256)})),
      PLEAT_OPENCL_KEY(opencl.bursts.staged, or_auto(Switch())),
  };
  return keys;
}

const ConfigKey& find_config_key(const std::string& name) {
  std::vector<std::string> valid{"ranges", "version"};
  for (const ConfigKey& key : config_keys()) {
    if (key.name == name) return key;
    if (key.use.part != Part::earlier) valid.push_back(key.name);
  }
  refuse_unknown_key(name, valid);
}

void refuse_unknown_key(const std::string& name, const std::vector<std::string>& valid) {
  // A key typed without its section counts as near, and so does a section without its key.
  const auto distance = [&](std::string_view other) {
    const std::size_t dot = other.rfind('.');
    return std::min({edit_distance(name, other), edit_distance(name, other.substr(dot + 1)) + 1,
                     edit_distance(name, other.substr(0, dot)) + 1});
  };
  const auto nearest =
      std::min_element(valid.begin(), valid.end(),
                       [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  throw InputError("unknown key '{}'; the nearest valid key is '{}'", name, *nearest);
}

bool parse_switch(std::string_view text) {
  return Switch::parse(text);
}

double parse_within(std::string_view text, Bounds<double> allowed) {
  const auto value = parse_number(text);
  if (!value) throw InputError("'{}' is not a number", trim(text));
  if (*value < allowed.min || *value > allowed.max) {
    throw InputError("{} is outside the limits, {:g} to {:g}", trim(text), allowed.min,
                     allowed.max);
  }
  return *value;
}

Bounds<double> parse_period(std::string_view text) {
  std::string in_seconds;
  for (const std::string_view end : split(text, ":")) {
    const auto seconds = parse_time(end);
    in_seconds += (seconds ? fmt::format("{}", *seconds) : std::string(end)) + ':';
  }
  in_seconds.pop_back();
  const auto period = parse_bounds<double>(in_seconds, {1e-18, kHuge});
  if (period.min >= period.max) {
    throw InputError("the period range {} is impossible: MIN must be under MAX", text);
  }
  return period;
}

Bounds<Count> parse_bins(std::string_view text) {
  const auto bins = parse_bounds<Count>(text, {kBinLimits.min, kBinLimits.max});
  if (bins.min > bins.max)
    throw InputError("the bin range {} is impossible: MIN is over MAX", text);
  return bins;
}

}  // namespace pleat
