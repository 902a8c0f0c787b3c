#include "opencl/direct_search.hpp"

#include <bit>

#include "model/parallel.hpp"
#include "plan/peaks.hpp"
#include "plan/significance.hpp"

namespace pleat::opencl {
namespace {

/// Trial in direct.cl.
struct TrialRecord {
  cl_ulong period, first_profile;
  cl_uint bins, rows, halvings, first_rung;
};

/// Hit in direct.cl.
struct HitRecord {
  cl_uint series, trial, bin;
  cl_ushort range;
  cl_uchar halvings, level;
  cl_float value, before, after;
};

/// Keeps a launch to a second or so, for the progress bar and for drivers with a watchdog.
constexpr Count kMostAdditionsPerLaunch = Count{1} << 38;

constexpr Count kMostHeld = 16;
constexpr Count kWindow = 4096;  // samples

/// How the kernel is built and launched for one range.
struct Teams {
  Count lanes = 0;
  Count teams = 0;
  Count ways = 1;
  Count pitch = 0;
  Count steps = 0;  // rungs in the longest ladder
  Count steps_per_launch = 0;
  bool in_local = false;
  Count held = 8;
  Count window = 0;
  Count local_bytes = 0;

  [[nodiscard]] Count scratch_bytes() const { return bytes_of<float>(pitch / 4 * 7); }
};

Teams choose_teams(const DirectTrials& trials, const DirectKernelSettings& settings,
                   const DeviceInfo& device) {
  require_group_fits(device, settings.lanes * settings.teams, 0, "opencl.direct.lanes x teams");
  const Ladder& longest = trials.ladders.back();
  Teams teams{.lanes = settings.lanes,
              .teams = settings.teams,
              .pitch = round_up(std::max(longest.bins, settings.lanes * settings.vector_width), 8),
              .steps = std::ssize(longest.rungs())};
  teams.steps_per_launch = settings.levels_per_launch == 0
                               ? teams.steps
                               : std::min(settings.levels_per_launch, teams.steps);
  const Count vectors = ceil_div(longest.bins, settings.vector_width);
  teams.ways = std::max<Count>(1, teams.lanes >> ceil_log2(vectors));
  if (teams.steps_per_launch < teams.steps) return teams;

  // Long profiles stay in local memory as long as they can, with fewer and wider teams.
  const Count room = std::min<Count>(device.local_bytes - 64, 64 << 10);
  Teams wide = teams;
  while (wide.teams * wide.scratch_bytes() > room && wide.teams % 2 == 0 && wide.ways == 1) {
    wide.teams /= 2;
    wide.lanes *= 2;
  }
  wide.local_bytes = wide.teams * wide.scratch_bytes();
  wide.in_local = wide.local_bytes <= room;

  // The window uses the scratch before the ladder does.
  const Count held = ceil_div(vectors, wide.lanes);
  const Count reach = round_up(held * wide.lanes * settings.vector_width, 4);
  const Count window_bytes = bytes_of<float>(kWindow + reach);
  if (wide.in_local && held <= kMostHeld && reach <= kWindow / 2 && window_bytes <= room) {
    wide.held = held;
    wide.window = kWindow;
    wide.local_bytes = std::max(wide.local_bytes, window_bytes);
  }
  return wide;
}

/// A series' floats in the workspace. The fold reads a little past the end.
Count padded_length(const Plan& plan) {
  const DirectKernelSettings& settings = plan.settings.opencl.direct;
  return round_up(plan.ranges.front().direct.stage.samples + kWindow +
                      kMostHeld * settings.lanes * settings.teams * settings.vector_width,
                  32);
}

float from_ordered(cl_uint bits) {
  return std::bit_cast<float>(bits ^ ((bits >> 31) != 0 ? 0x80000000U : 0xffffffffU));
}

class DirectSearch : public SearchMethod {
 public:
  explicit DirectSearch(const Resources& resources)
      : resources_(resources),
        device_(resources.device),
        dispatcher_(resources.dispatcher),
        plan_(resources.plan),
        stage_(device_.table<StageRecord>({StageRecord::of(plan_.ranges.front().direct.stage, 0)})),
        series_{device_.allocate<cl_float>(resources.footprint.batch * padded_length(plan_)),
                padded_length(plan_)} {
    Count scratch_bytes = 0;
    Count most_profiles = 0;
    for (const RangePlan& range : plan_.ranges) {
      const Range& added = ranges_.emplace_back(make_range(range.direct));
      if (!added.teams.in_local) {
        const Count jobs =
            round_up(added.trials_per_launch, added.teams.teams) * resources.footprint.batch;
        scratch_bytes = std::max(scratch_bytes, jobs * added.teams.scratch_bytes());
      }
      most_profiles = std::max(most_profiles, range.direct.profiles);
    }
    scratch_ = device_.allocate<char>(scratch_bytes);
    greatest_ = device_.allocate<cl_uint>(resources.usage.periodograms ? most_profiles : 0);
    dispatcher_.clear(series_.buffer, bytes_of<float>(resources.footprint.batch * series_.size));
    slots_.resize(resources.footprint.slots);
    for (Slot& slot : slots_) allocate_hits(slot, plan_.settings.opencl.hit_capacity);
  }

  void launch(Count slot_index, const Batch& batch) override {
    Slot& slot = slots_[slot_index];
    slot.hits->clear();
    slot.greatest.clear();
    for (Count index = 0; index < std::ssize(ranges_); ++index) {
      const RangePlan& range = plan_.ranges[index];
      if (index == 0 || plan_.ranges[index - 1].detrend != range.detrend) {
        resources_.preparation.prepare(batch, range.detrend);
        resources_.preparation.downsample(batch, stage_, {0, 1}, range.direct.stage.samples,
                                          series_);
      }
      const Count greatest_bytes = bytes_of<cl_uint>(range.direct.profiles);
      if (resources_.usage.periodograms) dispatcher_.clear(greatest_, greatest_bytes);
      search_range(index, batch, slot);
      if (resources_.usage.periodograms) {
        dispatcher_.read(greatest_, 0, greatest_bytes,
                         slot.greatest.emplace_back(range.direct.profiles).data());
      }
    }
    slot.hits->download();
  }

  bool collect(Count slot_index, std::vector<SeriesResult>& results) override {
    Slot& slot = slots_[slot_index];
    if (slot.hits->count() > slot.hits->capacity()) {
      allocate_hits(slot,
                    grown_hit_capacity(resources_, slot.hits->count(),
                                       bytes_of<HitRecord>(std::ssize(slots_)), sizeof(HitRecord)));
      return false;
    }
    for (const HitRecord& hit : slot.hits->records()) {
      results[hit.series].hits.push_back({.range = hit.range,
                                          .trial = hit.trial,
                                          .halvings = hit.halvings,
                                          .level = hit.level,
                                          .bin = hit.bin,
                                          .value = hit.value,
                                          .before = hit.before,
                                          .after = hit.after});
    }
    for (SeriesResult& result : results) finish_direct_result(plan_, result);
    for (Count range = 0; range < std::ssize(slot.greatest); ++range) {
      std::vector<float>& greatest = slot.greatest[range];
      for (float& value : greatest) value = from_ordered(std::bit_cast<cl_uint>(value));
      results.front().periodograms.push_back(
          direct_periodogram(plan_, range, greatest, default_threads()));
    }
    return true;
  }

 private:
  struct Range {
    Teams teams;
    Count trials_per_launch;
    Kernel kernel;
    cl::Buffer trials;
    cl::Buffer thresholds;
  };

  struct Slot {
    std::vector<std::vector<float>> greatest;  // outlives the list, which waits for commands
    std::unique_ptr<ResultList<HitRecord>> hits;
  };

  void allocate_hits(Slot& slot, Count capacity) {
    slot.hits.reset();
    slot.hits = std::make_unique<ResultList<HitRecord>>(device_, dispatcher_, capacity);
  }

  Range make_range(const DirectTrials& trials) {
    const DirectKernelSettings& settings = plan_.settings.opencl.direct;
    const Teams teams = choose_teams(trials, settings, device_.info());
    Count per_launch = std::min(
        {settings.trials_per_launch, std::ssize(trials.trials),
         ceil_div(kMostAdditionsPerLaunch, trials.stage.samples * resources_.footprint.batch)});
    if (!teams.in_local) {
      const Count room = resources_.work_bytes / teams.scratch_bytes();
      per_launch = std::min(per_launch, room / teams.teams * teams.teams);
    }

    const std::vector<Count> first = first_profiles(trials);
    std::vector<TrialRecord> records;
    for (const DirectTrial& trial : trials.trials) {
      const Ladder& ladder = trials.ladders[trial.ladder];
      records.push_back({trial.period, u64(first[records.size()]), u32(ladder.bins),
                         u32(ladder.rows), u32(ladder.halvings), u32(ladder.first_rung)});
    }
    const std::vector<double> thresholds =
        rung_thresholds(trials, plan_.settings, default_threads());

    ProgramSpec spec{.files = {"direct.cl"}};
    spec.define("LANES", teams.lanes).define("TEAMS", teams.teams);
    spec.define("HELD", teams.held).define("WINDOW", teams.window);
    spec.define("VECTOR", settings.vector_width).define("IN_LOCAL", teams.in_local ? 1 : 0);
    return {teams, per_launch, device_.kernel(spec, "direct", teams.lanes * teams.teams),
            device_.table(records),
            device_.table(std::vector<float>(thresholds.begin(), thresholds.end()))};
  }

  void search_range(Count index, const Batch& batch, Slot& slot) {
    Range& range = ranges_[index];
    const Teams& teams = range.teams;
    const DirectTrials& trials = plan_.ranges[index].direct;
    const Count total = std::ssize(trials.trials);
    for (Count first = 0; first < total; first += range.trials_per_launch) {
      const Count count = std::min(range.trials_per_launch, total - first);
      const Grid grid{ceil_div(count, teams.teams), teams.lanes * teams.teams, batch.series};
      const auto run = [&](Count step, const auto& scratch) {
        dispatcher_.run(
            range.kernel, grid, series_.buffer, u64(series_.size), u32(trials.stage.samples),
            u32(index), range.trials, u32(first), u32(count), range.thresholds,
            u32(trials.ladders.back().bins), u32(trials.ladders.back().halvings), u32(teams.ways),
            u32(step), u32(step + teams.steps_per_launch), scratch, u64(teams.pitch),
            slot.hits->count_buffer(), u32(slot.hits->capacity()), slot.hits->record_buffer(),
            u32(resources_.usage.periodograms ? 1 : 0), greatest_);
      };
      for (Count step = 0; step < teams.steps; step += teams.steps_per_launch) {
        if (teams.in_local) {
          run(step, cl::Local(teams.local_bytes));
        } else {
          run(step, scratch_);
        }
      }
      if (resources_.usage.progress) {
        const double share =
            static_cast<double>(count * batch.series) / static_cast<double>(plan_.trials());
        dispatcher_.when_done([this, share] { resources_.usage.progress(share); });
      }
    }
  }

  Resources resources_;
  Device& device_;
  Dispatcher& dispatcher_;
  const Plan& plan_;
  cl::Buffer stage_;
  SeriesBuffer series_;
  cl::Buffer scratch_, greatest_;
  std::vector<Range> ranges_;
  std::vector<Slot> slots_;
};

}  // namespace

Needs direct_needs(const Plan& plan, const Usage& usage, const DeviceInfo& device, Count slots) {
  Needs needs{.shared = bytes_of<HitRecord>(slots * plan.settings.opencl.hit_capacity),
              .per_series = bytes_of<float>(padded_length(plan))};
  for (const RangePlan& range : plan.ranges) {
    const DirectTrials& trials = range.direct;
    needs.shared += bytes_of<TrialRecord>(std::ssize(trials.trials)) +
                    bytes_of<float>(trials.rung_count + (usage.periodograms ? trials.profiles : 0));
    const Teams teams = choose_teams(trials, plan.settings.opencl.direct, device);
    if (teams.in_local) continue;
    needs.least_work = std::max(needs.least_work, teams.teams * teams.scratch_bytes());
    needs.useful_work =
        std::max(needs.useful_work,
                 round_up(std::ssize(trials.trials), teams.teams) * teams.scratch_bytes());
  }
  return needs;
}

std::unique_ptr<SearchMethod> make_direct_search(const Resources& resources) {
  return std::make_unique<DirectSearch>(resources);
}

}  // namespace pleat::opencl
