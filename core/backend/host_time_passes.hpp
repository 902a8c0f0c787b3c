#pragma once

#include <functional>
#include <mutex>

#include "backend/host_pyramid.hpp"
#include "base/parallel.hpp"

namespace pleat {

constexpr Count kPassPart = 1 << 15;  // sums go part by part, so that threads do not change them

/// Those of the host's passes that work on the pyramid and the samples.
template <typename Real>
class TimePasses : public SeriesPasses {
 public:
  explicit TimePasses(const PassesJob& job)
      : plan_(job.plan),
        threads_(job.threads),
        pyramids_(job.places, HostPyramid<Real>(job.plan)),
        copies_(job.places) {}

  void use(SeriesBank& bank) override { bank_ = &dynamic_cast<HostBank&>(bank); }

  void survey(Works works) override {
    for (const SeriesWork* work : works) {
      pyramids_[work->place].stand_on(work->on_copy ? copies_[work->place] : row_of(*work),
                                      work->pivot);
    }
    for (int level = 1; level < plan_.levels(); ++level) {
      for_parts(works, plan_.nodes[level],
                [&](SeriesWork& work, Interval part) { pyramids_[work.place].build(level, part); });
    }
    for (SeriesWork* work : works) {
      work->probes.clear();
      for (int level = 0; level < plan_.tested_levels; ++level) {
        for (Count probe = 0; probe < kLevelProbes; ++probe) {
          work->probes.push_back(static_cast<float>(
              pyramid_of(*work).difference(level, plan_.probed_node(level, probe))));
        }
      }
      work->probed.clear();
      for (Count probe = 0; probe < kLevelProbes; ++probe) {
        const Count node = plan_.probed_node(0, probe);
        work->probed.push_back(node < plan_.shape.samples ? pyramid_of(*work).samples()[node]
                                                          : NAN);
      }
      work->coarse = nodes_of(*work, plan_.coarse_level);
    }
  }

  std::vector<BlockMean> exposure(const SeriesWork& work) override {
    return nodes_of(work, plan_.exposure_level);
  }

  void find_jumps(Works works) override {
    for (SeriesWork* work : works) {
      work->jumps.clear();
      work->jump_counts.assign(plan_.tested_levels + 1, 0);
    }
    std::mutex mutex;
    for (int level = 0; level < plan_.tested_levels; ++level) {
      for_parts(works, plan_.nodes[level], [&](SeriesWork& work, Interval part) {
        std::vector<Jump> jumps = jumps_in(work, level, part);
        if (level == 0 && work.least_run > 0) add_run_ends(work, part, jumps);
        const std::scoped_lock lock(mutex);
        for (const Jump& jump : jumps) {
          ++work.jump_counts[std::max(jump.level + 1, 0)];
          if (std::ssize(work.jumps) < plan_.most_jumps) work.jumps.push_back(jump);
        }
      });
    }
  }

  void average(Works works) override {
    for (SeriesWork* work : works) {
      work->averages.clear();
      for (const Interval& stretch : work->stretches)
        work->averages.push_back(pyramid_of(*work).over(stretch).node());
    }
  }

  void edit(Works works) override {
    for (const SeriesWork* work : works) {
      if (work->on_copy) copies_[work->place].resize(plan_.shape.samples);
    }
    for_parts(works, plan_.shape.samples, [&](const SeriesWork& work, Interval part) {
      const std::span<const float> from = row_of(work);
      const std::span<float> to = work.on_copy ? copies_[work.place] : row_of(work);
      const auto& terms = work.trend;
      auto next = std::ranges::upper_bound(work.patches, part.begin, {},
                                           [](const Patch& patch) { return patch.blank.begin; });
      Patch patch = next == work.patches.begin() ? Patch{} : next[-1];
      const Real per_sample = 1 / static_cast<Real>(plan_.shape.samples);
      for (Count i = part.begin; i < part.end; ++i) {
        while (next != work.patches.end() && next->blank.begin <= i) patch = *next++;
        const Real time = static_cast<Real>(2 * i + 1 - plan_.shape.samples) * per_sample;
        const Real trend = terms[0] + time * (terms[1] + time * (terms[2] + time * terms[3]));
        to[i] = i < patch.blank.end || from[i] == work.fill
                    ? NAN
                    : static_cast<float>(Real{from[i]} - patch.offset - trend);
      }
    });
  }

 protected:
  [[nodiscard]] const ConditioningPlan& plan() const { return plan_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] std::span<float> row_of(const SeriesWork& work) const {
    return bank_->at(work.row);
  }
  [[nodiscard]] const HostPyramid<Real>& pyramid_of(const SeriesWork& work) const {
    return pyramids_[work.place];
  }

  void for_parts(Works works, Count count,
                 const std::function<void(SeriesWork&, Interval)>& body) const {
    const Count parts = ceil_div(count, kPassPart);
    const int threads = count * std::ssize(works) > kPassPart ? threads_ : 1;
    parallel_for(parts * std::ssize(works), threads, [&](Count index, int) {
      const Count begin = index % parts * kPassPart;
      body(*works[index / parts], {begin, std::min(begin + kPassPart, count)});
    });
  }

 private:
  [[nodiscard]] std::vector<BlockMean> nodes_of(const SeriesWork& work, int level) const {
    std::vector<BlockMean> nodes(plan_.nodes[level]);
    for (Count i = 0; i < std::ssize(nodes); ++i) nodes[i] = pyramid_of(work).at(level, i).node();
    return nodes;
  }

  [[nodiscard]] std::vector<Jump> jumps_in(const SeriesWork& work, int level, Interval part) const {
    const HostPyramid<Real>& pyramid = pyramid_of(work);
    const Real limit = work.limits[level];
    const Real least = std::ldexp(limit, -level);  // under what two full nodes need
    std::vector<Jump> jumps;
    for (Count node = part.begin, end = std::min(part.end, plan_.nodes[level] - 1); node < end;
         ++node) {
      if (!pyramid.may_jump(level, node, least)) continue;
      const Real difference = pyramid.difference(level, node);
      if (std::abs(difference) > limit)
        jumps.push_back({node, level, static_cast<float>(difference / limit)});
    }
    return jumps;
  }

  void add_run_ends(const SeriesWork& work, Interval part, std::vector<Jump>& jumps) const {
    const std::span<const float> samples = pyramid_of(work).samples();
    const auto equal = [&](Count i, Count other) {
      return other >= 0 && other < std::ssize(samples) && samples[other] == samples[i];
    };
    for (Count i = part.begin; i < part.end; ++i) {
      const bool goes_on = equal(i, i + 1);
      if (goes_on == equal(i, i - 1)) continue;
      Count length = 2;
      while (length < work.least_run && equal(i, goes_on ? i + length : i - length)) ++length;
      if (length == work.least_run) jumps.push_back({i, goes_on ? Jump::kRunStart : Jump::kRunEnd});
    }
  }

  const ConditioningPlan& plan_;
  int threads_;
  HostBank* bank_ = nullptr;
  std::vector<HostPyramid<Real>> pyramids_;
  std::vector<std::vector<float>> copies_;
};

}  // namespace pleat
