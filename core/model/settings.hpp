#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/results.hpp"

// Every default is defined here. docs/reference.md explains each setting.
namespace pleat {

enum class Method { ffa, direct, fourier, points };
enum class Scale { exact, riptide };
enum class PeriodGrid { tiered, riptide };
enum class NoiseModel { gaussian, power };

constexpr std::array kMethodNames{"ffa", "direct", "fourier", "points"};
constexpr const char* method_name(Method method) {
  return kMethodNames.at(static_cast<std::size_t>(method));
}

constexpr Bounds<Count> kBinLimits{2, 8192};
constexpr double kUsualSnrMin = 7;

struct RangeSettings {
  std::optional<Bounds<double>> period;  // seconds; derived from the data when absent
  std::optional<Bounds<Count>> bins;
  std::optional<double> detrend_width;  // seconds
};

/// Trial values from `min` to `max`. The step is derived when it is absent.
struct TrialSpan {
  double min = 0;
  double max = 0;
  std::optional<double> step;
};

/// Circular orbits, of any phase.
struct OrbitSpan {
  Bounds<double> period;  // seconds
  double size = 0;        // light-seconds, at most
};

struct StackSettings {
  std::optional<TrialSpan> pdot;  // s/s
  bool is_stack = false;          // the command says so, and no key
};

struct DedisperseSettings {
  std::optional<Count> decimation;
  std::optional<Count> subbands;         // 1 for brute force
  std::optional<double> spectral_index;  // of the channels' weights; if absent, as the band needs
};

struct CleanSettings {
  bool bandpass = true;
  double flag_sigma = 6;        // 0 for no automatic flagging
  std::optional<double> block;  // seconds
  bool zero_dm = false;
  std::vector<Bounds<Count>> channels;  // flagged by the user; from 0, in stored order
  std::string mask;

  bool mend = true;
  /// By a model of the noise, which then sets the scale of S/N and replaces the running median.
  bool whiten = true;
  std::optional<double> mains;  // Hz; 0 for none. If it is absent, hum is looked for
  double mains_width = 0.5;     // Hz on each side of each harmonic
  std::vector<std::string> zap;
};

struct SubtractSettings {
  double snr = 40;   // from which a source is subtracted; 0 for none
  Count modes = 16;  // of undispersed interference, at most; 0 for none
};

struct BurstSettings {
  std::optional<bool> search;  // if absent, in radio data
  double max_width = 4;        // seconds
};

struct ScoreSettings {
  Scale scale = Scale::exact;
  double width_growth = 1.5;
  std::optional<double> max_duty;  // if absent, half a turn

  friend bool operator==(const ScoreSettings&, const ScoreSettings&) = default;
};

struct ThresholdSettings {
  std::optional<double> snr_min;  // if absent, higher in ranges that have more trials
  double floor_sigma = 8;         // 0 for no noise floor
  double peak_radius = 0.2;       // in units of 1/duration

  [[nodiscard]] double least_snr() const { return snr_min.value_or(kUsualSnrMin); }
  friend bool operator==(const ThresholdSettings&, const ThresholdSettings&) = default;
};

struct SiftSettings {
  double radius = 1;  // in units of 1/duration; 0 keeps every peak as a candidate
  bool sidelobes = true;
  bool harmonics = true;
  bool interference = true;
  bool transients = true;
  bool noise = true;
  bool folds = true;  // candidates are tested by their folds, and not only by their peaks
  std::string catalogue;
};

struct RefineSettings {
  std::optional<Count> candidates;  // 0 for no refinement; if absent, as many as need it
  Count subints = 32;
  Count subbands = 32;
  std::optional<double> sefd;  // Jy, to give flux densities
  bool archives = false;
};

struct ReportSettings {
  Count candidates = 1000;  // 0 for no report
};

struct DirectSettings {
  double step = 1;  // samples of drift over the series between trials
  Count downsample = 1;
  NoiseModel noise = NoiseModel::gaussian;
  std::optional<double> noise_mean;
  double false_alarm = 2.061153622438558e-9;  // exp(-20), for each profile
  double max_additions = 1e13;                // for each series; 0 for no limit

  friend bool operator==(const DirectSettings&, const DirectSettings&) = default;
};

enum class QueueOrder { in_order, out_of_order };
enum class BufferKind { copied, pinned, mapped };
enum class FfaKernel { tiled, general };
enum class Instructions { portable, ptx, ptx_sm90 };

struct FfaKernelSettings {
  std::optional<Precision> precision;
  FfaKernel kernel = FfaKernel::tiled;
  Count pass_levels = 6;
  Count first_pass_levels = 5;
  Count local_levels = 3;
  Count tile_rows = 32;
  std::optional<Count> tile_bins;
  Count lanes = 32;
  Count teams = 8;
  Instructions instructions = Instructions::portable;
  std::optional<Count> fold_registers;
  std::optional<Count> screen_registers;

  /// In a pass of the general kernel, whose registers hold no more than three.
  [[nodiscard]] Count general_levels() const { return pass_levels < 3 ? pass_levels : 3; }
  friend bool operator==(const FfaKernelSettings&, const FfaKernelSettings&) = default;
};

struct FourierKernelSettings {
  std::optional<Precision> precision;
  Count group = 128;
  std::optional<Count> registers;

  friend bool operator==(const FourierKernelSettings&, const FourierKernelSettings&) = default;
};

struct DirectKernelSettings {
  Count trials_per_launch = 1 << 20;
  Count levels_per_launch = 0;  // 0 for all of them
  Count vector_width = 1;
  Count lanes = 32;
  Count teams = 8;

  friend bool operator==(const DirectKernelSettings&, const DirectKernelSettings&) = default;
};

struct DedisperseKernelSettings {
  Count group = 128;
  Count samples_per_item = 8;
  Count local_kb = 24;

  friend bool operator==(const DedisperseKernelSettings&,
                         const DedisperseKernelSettings&) = default;
};

struct BurstKernelSettings {
  Count group = 128;
  std::optional<bool> staged;  // if absent, on a GPU

  friend bool operator==(const BurstKernelSettings&, const BurstKernelSettings&) = default;
};

struct OpenclSettings {
  std::optional<Count> batch;
  std::optional<Count> chunk_mb;
  Count hit_capacity = 1 << 16;
  QueueOrder queue = QueueOrder::in_order;
  Count max_in_flight = 256;
  std::optional<BufferKind> buffers;
  double spot_check = 0.005;  // share of the time; 1 for every batch
  FfaKernelSettings ffa;
  FourierKernelSettings fourier;
  DirectKernelSettings direct;
  DedisperseKernelSettings dedisperse;
  BurstKernelSettings bursts;

  friend bool operator==(const OpenclSettings&, const OpenclSettings&) = default;
};

struct CpuSettings {
  std::optional<Precision> precision;

  friend bool operator==(const CpuSettings&, const CpuSettings&) = default;
};

/// How work is laid out on one back end. It changes results only by rounding.
struct MachineSettings {
  std::optional<Count> memory_mb;
  OpenclSettings opencl;
  CpuSettings cpu;

  friend bool operator==(const MachineSettings&, const MachineSettings&) = default;
};

/// How far a search goes where no range is given.
struct ReachSettings {
  std::optional<double> period;  // seconds: the shortest. If absent, what the search can afford
  // These differ only in runs that an earlier release began.
  double turns = 2;  // of the longest period, in the observation
  double dm = 3000;  // pc/cm^3
};

struct Settings {
  std::optional<Method> method;  // if absent, each range gets the faster
  std::vector<RangeSettings> ranges = {RangeSettings{}};
  PeriodGrid period_grid = PeriodGrid::tiered;
  std::optional<double> detrend_width;  // seconds; 0 for none
  std::optional<TrialSpan> dm;          // pc/cm^3
  std::optional<TrialSpan> accel;       // m/s^2
  std::optional<TrialSpan> jerk;        // m/s^3
  std::optional<OrbitSpan> orbit;
  ReachSettings reach;
  double step_smearing = 1;        // phase bins that a derived step in any of those may cost
  std::optional<bool> barycentre;  // if absent, where it is needed
  std::string site;                // in place of the header's telescope
  std::string par;
  StackSettings stack;
  DedisperseSettings dedisperse;
  CleanSettings clean;
  SubtractSettings subtract;
  BurstSettings bursts;
  ScoreSettings score;
  ThresholdSettings threshold;
  SiftSettings sift;
  RefineSettings refine;
  ReportSettings report;
  DirectSettings direct;
  MachineSettings machine;

  /// The direct search's hits are its result, so it keeps its sources.
  [[nodiscard]] bool subtracts() const { return method != Method::direct && subtract.snr > 0; }
};

}  // namespace pleat
