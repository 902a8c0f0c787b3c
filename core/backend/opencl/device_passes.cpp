#include "backend/opencl/device_passes.hpp"

#include <algorithm>
#include <array>

#include "backend/opencl/device_bank.hpp"
#include "backend/opencl/fft.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kItemsEach = 8;  // samples or nodes for each work-item
constexpr Count kMostSummingGroups = 256;

static_assert(sizeof(JumpRecord) == sizeof(Jump) && sizeof(BlockMean) == sizeof(cl_float2) &&
              sizeof(CoaddSums) == sizeof(cl_float4) && kMostKnots == Curve::kMostKnots);

PyramidRecord pyramid_record(const ConditioningPlan& plan) {
  if (plan.levels() > kMostLevels)
    throw LimitError("{} samples are too many to condition", plan.shape.samples);
  PyramidRecord record{.factor = u64(plan.factor),
                       .coadds = u64(plan.coadds),
                       .fft_size = u64(plan.fft_size),
                       .most_jumps = u64(plan.most_jumps),
                       .levels = u32(plan.levels()),
                       .tested_levels = u32(plan.tested_levels),
                       .coarse_level = u32(plan.coarse_level),
                       .neighbour_weight = static_cast<float>(plan.neighbour_weight())};
  std::ranges::copy(plan.nodes, record.nodes);
  std::ranges::copy(plan.starts, record.starts);
  return record;
}

std::vector<ulong> probed_nodes(const ConditioningPlan& plan) {
  std::vector<ulong> nodes;
  for (int level = 0; level < plan.tested_levels; ++level) {
    for (Count probe = 0; probe < kLevelProbes; ++probe)
      nodes.push_back(plan.probed_node(level, probe));
  }
  return nodes;
}

ProgramSpec passes_program(Count group) {
  ProgramSpec spec{
      .files = {"fft.cl", "condition/pyramid.cl", "condition/spectrum.cl", "condition/lines.cl"}};
  spec.define("GROUP", group).define("SPAN", kItemsEach * group).define("PROBES", kLevelProbes);
  spec.define("BAND_PROBES", kBandProbes).define("BAND_ROUNDS", kBandRounds);
  for (const auto& [name, value] : {std::pair("LINE_POWER", kLinePower),
                                    {"GEOMETRIC_MEAN", kGeometricMean},
                                    {"CLIPPED_MEAN", kClippedMean},
                                    {"FIRST_KNOT", Curve::kFirst},
                                    {"KNOT_SPACING", Curve::kSpacing}}) {
    spec.define(name, fmt::format("({:.8e}f)", value));
  }
  return spec;
}

SpanRecord span_record(const Interval& span) {
  return {u64(span.begin), u64(span.end)};
}
SpanRecord span_record(const Patch& patch) {
  return {u64(patch.blank.begin), u64(patch.blank.end), patch.offset};
}

class DevicePasses : public SeriesPasses {
 public:
  DevicePasses(Device& device, const PassesJob& job)
      : device_(device),
        plan_(job.plan),
        places_(job.places),
        group_(fft_group(device.info())),
        record_(device.table(std::vector{pyramid_record(plan_)})),
        probed_nodes_(device.table(probed_nodes(plan_))),
        works_(device.allocate<WorkRecord>(places_)),
        copies_(device.allocate<float>(1)),
        pyramids_(device.allocate<cl_float2>(places_ * plan_.starts.back())),
        jump_counts_(device.allocate<uint>(places_ * kCounts)),
        jumps_(device.allocate<JumpRecord>(places_ * plan_.most_jumps)),
        frames_{device.allocate<float>(places_ * plan_.fft_size),
                device.allocate<float>(places_ * plan_.fft_size)},
        coadd_sums_(device.allocate<cl_float4>(places_ * kMostSummingGroups)),
        dispatcher_(device, {}, job.timeline) {
    const ProgramSpec spec = passes_program(group_);
    const auto build = [&](auto& kernel, const char* name) {
      device.build(kernel, spec, name, group_);
    };
    build(build_levels_, "build_levels");
    build(probe_levels_, "probe_levels");
    build(find_jumps_, "find_jumps");
    build(average_stretches_, "average_stretches");
    build(edit_samples_, "edit_samples");
    build(make_coadds_, "make_coadds");
    build(window_coadds_, "window_coadds");
    build(frame_coadds_, "frame_coadds");
    build(fft_pass_, "fft_pass");
    build(find_powers_, "find_powers");
    build(measure_bands_, "measure_bands");
    build(keep_removed_, "keep_removed");
    build(subtract_removed_, "subtract_removed");
    build(frame_residuals_, "frame_residuals");
    build(sum_lines_, "sum_lines");
    build(turn_direction_, "turn_direction");
    build(subtract_lines_, "subtract_lines");
  }

  void use(SeriesBank& bank) override { rows_ = dynamic_cast<DeviceBank&>(bank).buffer(); }

  void survey(Works works) override {
    instruct(works, &SeriesWork::limits);
    // The small levels share launches, which cost more than they do.
    for (int level = 1, end = 0; level < plan_.levels(); level = end) {
      end = std::min<int>(plan_.levels(), level + 1 + (level == 1 ? 0 : ceil_log2(group_) / 2));
      on_series(build_levels_, grid(plan_.nodes[level]), level, end);
    }
    const Count probes = plan_.tested_levels * kLevelProbes;
    const Count pitch = probes + kLevelProbes + 2 * plan_.nodes[plan_.coarse_level];
    on_series(probe_levels_, grid(probes), probed_nodes_, room_for(std::ssize(works) * pitch));
    const float* own = found(std::ssize(works) * pitch).data();
    for (SeriesWork* work : works) {
      work->probes.assign(own, own + probes);
      work->probed.assign(own + probes, own + probes + kLevelProbes);
      work->coarse = as<BlockMean>(own + probes + kLevelProbes, plan_.nodes[plan_.coarse_level]);
      own += pitch;
    }
  }

  std::vector<BlockMean> exposure(const SeriesWork& work) override {
    std::vector<BlockMean> nodes(plan_.nodes[plan_.exposure_level]);
    dispatcher_.read(pyramids_.as<BlockMean>(),
                     work.place * plan_.starts.back() + plan_.starts[plan_.exposure_level],
                     std::ssize(nodes), nodes.data());
    dispatcher_.finish();
    return nodes;
  }

  void find_jumps(Works works) override {
    instruct(works, &SeriesWork::limits);
    dispatcher_.clear(jump_counts_, std::ssize(works) * kCounts);
    Count items = 0;
    for (int level = 0; level < plan_.tested_levels; ++level)
      items += ceil_div(plan_.nodes[level], kItemsEach * group_) * group_;
    on_series(find_jumps_, grid(items, 1), jump_counts_, jumps_);
    counts_.resize(works.size() * kCounts);
    dispatcher_.read(jump_counts_, 0, std::ssize(counts_), counts_.data());
    dispatcher_.finish();
    for (Count i = 0; i < std::ssize(works); ++i) {
      const uint* own = &counts_[i * kCounts];
      SeriesWork& work = *works[i];
      work.jump_counts.assign(own + 1, own + 2 + plan_.tested_levels);
      work.jumps.resize(own[0] <= plan_.most_jumps ? own[0] : 0);
      if (work.jumps.empty()) continue;
      dispatcher_.read(jumps_.as<Jump>(), i * plan_.most_jumps, std::ssize(work.jumps),
                       work.jumps.data());
    }
    dispatcher_.finish();
  }

  void average(Works works) override {
    const Count most = instruct(works, &SeriesWork::limits, &SeriesWork::stretches);
    on_series(average_stretches_, grid(most), spans_,
              room_for(2 * std::ssize(span_records_)).as<cl_float2>());
    const float* own = found(2 * std::ssize(span_records_)).data();
    for (SeriesWork* work : works) {
      work->averages = as<BlockMean>(own, std::ssize(work->stretches));
      own += 2 * work->stretches.size();
    }
  }

  void edit(Works works) override {
    if (std::ranges::any_of(works, &SeriesWork::on_copy)) make_copies();
    instruct(works, &SeriesWork::limits, &SeriesWork::patches);
    on_series(edit_samples_, grid(ceil_div(plan_.shape.samples, kItemsEach), 2), spans_);
    dispatcher_.finish();
  }

  void transform(Works works) override {
    const Count most = instruct(works, &SeriesWork::trust, &SeriesWork::bands);
    on_series(make_coadds_, grid(plan_.coadds, 1), frames_[0]);
    const Count groups = summing_groups(plan_.fft_size);
    dispatcher_.run(window_coadds_, grid(groups * group_), record_, works_, frames_[0], frames_[1],
                    coadd_sums_);
    swap_frames();
    run_fft();
    dispatcher_.run(find_powers_, grid(plan_.fft_size / 4 + 1), record_, works_,
                    frames_[0].as<cl_float2>(), frames_[1]);
    swap_frames();
    launch_bands(most);
    read_sums(groups);
    collect_bands(works);
    collect_sums(works, &SeriesWork::sums);
  }

  void measure_bands(Works works) override {
    launch_bands(instruct(works, &SeriesWork::trust, &SeriesWork::bands));
    collect_bands(works);
  }

  void whiten(Works works) override {
    instruct(works, &SeriesWork::trust);
    on_series(make_coadds_, grid(plan_.coadds, 1), frames_[0]);
    on_series(frame_coadds_, grid(ceil_div(plan_.fft_size, kItemsEach)), frames_[0], frames_[1]);
    swap_frames();
    find_removed();
    on_series(subtract_removed_, grid(ceil_div(plan_.shape.samples, kItemsEach), 2), frames_[0]);
    dispatcher_.finish();
  }

  void fit_lines(Works works) override {
    make_copies();
    instruct(works, &SeriesWork::trust, &SeriesWork::notches);
    on_series(frame_residuals_, grid(ceil_div(plan_.fft_size, kItemsEach), 1), frames_[0]);
    find_removed();
    const Count groups = summing_groups(plan_.coadds);
    on_series(sum_lines_, grid(groups * group_, 1), frames_[0], coadd_sums_);
    read_sums(groups);
    dispatcher_.finish();
    collect_sums(works, &SeriesWork::line_sums);
  }

  void subtract_lines(Works works) override {
    instruct(works, &SeriesWork::trust);
    on_series(turn_direction_, grid(ceil_div(plan_.coadds, kItemsEach)), frames_[0]);
    on_series(subtract_lines_, grid(ceil_div(plan_.shape.samples, kItemsEach), 2));
    dispatcher_.finish();
  }

 private:
  static constexpr Count kCounts = kMostLevels + 2;  // of jumps, for each series

  using Plan = Buffer<PyramidRecord>;
  using Records = Buffer<WorkRecord>;
  using Spans = Buffer<SpanRecord>;
  using Floats = Buffer<float>;
  using Pairs = Buffer<cl_float2>;
  template <typename... More>
  using SeriesKernel = Kernel<Plan, Records, Floats, Floats, Pairs, More...>;

  /// Sends the works, each with one of its lists by level and one of its lists of spans. Returns
  /// the most spans of any.
  template <typename Span = Interval>
  Count instruct(Works works, std::vector<float> SeriesWork::*by_level,
                 std::vector<Span> SeriesWork::*spans = nullptr) {
    work_records_.clear();
    span_records_.clear();
    Count most = 0;
    for (const SeriesWork* work : works) {
      const std::span<const Span> own = spans != nullptr ? work->*spans : std::span<const Span>();
      WorkRecord& record =
          work_records_.emplace_back(WorkRecord{.row = u64(work->row),
                                                .place = u64(work->place),
                                                .least_run = u64(work->least_run),
                                                .on_copy = work->on_copy ? 1U : 0U,
                                                .baseline_level = u32(work->baseline_level),
                                                .first_span = u32(std::ssize(span_records_)),
                                                .spans = u32(std::ssize(own)),
                                                .knots = u32(std::ssize(work->gains.logs)),
                                                .pivot = work->pivot,
                                                .level = work->level,
                                                .unit = work->unit,
                                                .present = work->present,
                                                .fill = work->fill,
                                                .carried = work->move.carried,
                                                .length = work->move.length});
      std::ranges::copy(work->trend, record.trend);
      std::ranges::copy(work->*by_level, record.by_level);
      std::ranges::copy(work->gains.logs, record.gains);
      for (const Span& span : own) span_records_.push_back(span_record(span));
      most = std::max(most, std::ssize(own));
    }
    if (std::ssize(span_records_) >= span_room_) {
      span_room_ = 2 * std::ssize(span_records_) + 1;
      spans_ = device_.allocate<SpanRecord>(span_room_);
    }
    dispatcher_.write(works_, work_records_);
    dispatcher_.write(spans_, span_records_);
    return most;
  }

  /// For the series that were last sent, whose samples are read or written so many `times`.
  [[nodiscard]] Grid grid(Count items, Count times = 0) const {
    return {ceil_div(items, group_), group_, std::ssize(work_records_),
            bytes_of<float>(times * plan_.shape.samples)};
  }

  template <typename... More>
  void on_series(SeriesKernel<More...>& kernel, const Grid& own,
                 const std::type_identity_t<More>&... more) {
    dispatcher_.run(kernel, own, record_, works_, rows_, copies_, pyramids_, more...);
  }

  /// The buffer for what a pass finds.
  const Floats& room_for(Count floats) {
    if (floats > std::ssize(found_)) {
      found_.resize(2 * floats);
      results_ = device_.allocate<float>(std::ssize(found_));
    }
    return results_;
  }

  const std::vector<float>& found(Count floats) {
    dispatcher_.read(results_, 0, floats, found_.data());
    dispatcher_.finish();
    return found_;
  }

  template <typename T>
  static std::vector<T> as(const float* values, Count count) {
    std::vector<T> items(count);
    std::copy_n(reinterpret_cast<const std::byte*>(values), bytes_of<T>(count),
                reinterpret_cast<std::byte*>(items.data()));
    return items;
  }

  void launch_bands(Count most) {
    dispatcher_.run(measure_bands_, grid(most * group_), record_, works_, frames_[0], spans_,
                    room_for(3 * std::ssize(span_records_)));
  }

  void collect_bands(Works works) {
    const float* own = found(3 * std::ssize(span_records_)).data();
    for (SeriesWork* work : works) {
      work->powers = as<BandPower>(own, std::ssize(work->bands));
      own += 3 * work->bands.size();
    }
  }

  void make_copies() {
    if (!std::exchange(has_copies_, true))
      copies_ = device_.allocate<float>(places_ * plan_.shape.samples);
  }

  [[nodiscard]] Count summing_groups(Count items) const {
    return std::min(kMostSummingGroups, ceil_div(items, kItemsEach * group_));
  }

  void read_sums(Count groups) {
    found_sums_.resize(groups * work_records_.size());
    dispatcher_.read(coadd_sums_, 0, std::ssize(found_sums_), found_sums_.data());
  }

  /// Once they have been read.
  template <typename Sums>
  void collect_sums(Works works, Sums SeriesWork::*member) const {
    const std::size_t groups = found_sums_.size() / works.size();
    const cl_float4* own = found_sums_.data();
    for (SeriesWork* work : works) {
      std::array<double, 4> sums{};
      for (std::size_t i = 0; i < 4 * groups; ++i) sums.at(i % 4) += own[i / 4].s[i % 4];
      work->*member = {static_cast<float>(sums[0]), static_cast<float>(sums[1]),
                       static_cast<float>(sums[2]), static_cast<float>(sums[3])};
      own += groups;
    }
  }

  /// Turns the first frame into what its gains or its notches take out of it.
  void find_removed() {
    run_fft();
    dispatcher_.run(keep_removed_, grid(plan_.fft_size / 4 + 1), record_, works_, spans_,
                    frames_[0].as<cl_float2>(), frames_[1].as<cl_float2>());
    swap_frames();
    run_fft();
  }

  void swap_frames() { std::swap(frames_[0], frames_[1]); }

  void run_fft() {
    const Count size = plan_.fft_size / 2;
    for (const FftPass& pass : fft_passes(size)) {
      dispatcher_.run(fft_pass_, grid(size / kFftPointsInItem), works_, frames_[0].as<cl_float2>(),
                      frames_[1].as<cl_float2>(), size, pass.done, pass.bits);
      swap_frames();
    }
  }

  Device& device_;
  const ConditioningPlan& plan_;
  Count places_;
  Count group_;

  Plan record_;
  Buffer<ulong> probed_nodes_;
  Records works_;
  Spans spans_;
  Count span_room_ = 0;
  Floats rows_;
  Floats copies_;
  bool has_copies_ = false;
  Pairs pyramids_;
  Buffer<uint> jump_counts_;
  Buffer<JumpRecord> jumps_;
  std::array<Floats, 2> frames_;  // the first has what was made last
  Buffer<cl_float4> coadd_sums_;
  Floats results_;

  std::vector<WorkRecord> work_records_;
  std::vector<SpanRecord> span_records_;
  std::vector<float> found_;
  std::vector<cl_float4> found_sums_;
  std::vector<uint> counts_;
  Dispatcher dispatcher_;  // is destroyed first, and waits for the commands that use those

  SeriesKernel<uint, uint> build_levels_;
  SeriesKernel<Buffer<ulong>, Floats> probe_levels_;
  SeriesKernel<Buffer<uint>, Buffer<JumpRecord>> find_jumps_;
  SeriesKernel<Spans, Pairs> average_stretches_;
  SeriesKernel<Spans> edit_samples_;
  SeriesKernel<Floats> make_coadds_;
  Kernel<Plan, Records, Floats, Floats, Buffer<cl_float4>> window_coadds_;
  SeriesKernel<Floats, Floats> frame_coadds_;
  Kernel<Records, Pairs, Pairs, uint, uint, uint> fft_pass_;
  Kernel<Plan, Records, Pairs, Floats> find_powers_;
  Kernel<Plan, Records, Floats, Spans, Floats> measure_bands_;
  Kernel<Plan, Records, Spans, Pairs, Pairs> keep_removed_;
  SeriesKernel<Floats> subtract_removed_;
  SeriesKernel<Floats> frame_residuals_;
  SeriesKernel<Floats, Buffer<cl_float4>> sum_lines_;
  SeriesKernel<Floats> turn_direction_;
  SeriesKernel<> subtract_lines_;
};

}  // namespace

std::unique_ptr<SeriesPasses> make_device_passes(Device& device, const PassesJob& job) {
  return std::make_unique<DevicePasses>(device, job);
}

}  // namespace pleat::opencl
