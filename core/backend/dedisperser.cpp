#include "backend/dedisperser.hpp"

#include <algorithm>

#include "backend/subband_folding.hpp"

namespace pleat {
namespace {

constexpr Count kMostSummedBytes = 32 * kMebibyte;

}  // namespace

WindowedDedisperser::WindowedDedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                         const StoreWindow& window)
    : window_(window),
      layout_(job.source.header(), cleaning, window.decimation),
      threads_(job.threads),
      most_floats_(std::min(kMostSummedBytes, job.buffer_bytes / 2) / bytes_of<float>(1)) {}

void WindowedDedisperser::dedisperse(const DedispersionPlan& plan, std::span<const Count> dms,
                                     SeriesBank& bank) {
  const Summation summation = plan.summation(dms, most_lead());
  const Count factor = plan.request().factor;
  const Count stride = (window_.width - plan.reach()) / factor;
  for (Count first = 0; first < plan.shape().samples; first += stride) {
    move_to(first * factor);
    sum(plan, summation, {first, std::min(first + stride, plan.shape().samples)}, bank);
  }
}

void WindowedDedisperser::read_subbands(std::span<const SubbandSums> requests,
                                        const SubbandSink& sink) {
  in_windows(requests, [&](Count i, Count first, Interval coadds) -> Later {
    return [&sink, i, coadds, sums = sum_coadds(requests[i], first, coadds.size())] {
      sink(i, coadds, sums());
    };
  });
}

void WindowedDedisperser::fold(std::span<const SubbandFold> folds) {
  std::vector<SubbandSums> requests(folds.size());
  std::ranges::transform(folds, requests.begin(), &SubbandFold::sums);
  in_windows(requests, [&](Count i, Count first, Interval coadds) -> Later {
    return
        [&own = folds[i], coadds, finish = fold_coadds(requests[i], first, coadds, folds[i].cube)] {
          finish();
          if (coadds.end == own.sums.coadds) own.when_whole();
        };
  });
}

WindowedDedisperser::Later WindowedDedisperser::fold_coadds(const SubbandSums& request, Count first,
                                                            Interval coadds, Cube& cube) {
  return [this, coadds, &cube, sums = sum_coadds(request, first, coadds.size())] {
    fold_rows(coadds, sums(), cube, threads_);
  };
}

Count WindowedDedisperser::most_coadds(const SubbandSums& request) const {
  return std::clamp<Count>(most_floats_ / request.subbands, 1,
                           Count{1} << (30 - request.coadd_bits));
}

void WindowedDedisperser::in_windows(std::span<const SubbandSums> requests,
                                     const std::function<Later(Count, Count, Interval)>& start) {
  std::vector<Count> done(requests.size());  // coadds
  std::ranges::transform(requests, done.begin(), &SubbandSums::first);
  while (true) {
    Count origin = layout_.shape().samples;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (done[i] < requests[i].coadds)
        origin = std::min(origin, done[i] << requests[i].coadd_bits);
    }
    if (origin == layout_.shape().samples) return;
    if (window_.width >= layout_.shape().samples) origin = 0;
    move_to(origin);
    // A device makes the next sums while the host takes the last.
    Later hand_over = [] {};
    for (Count i = 0; i < std::ssize(requests); ++i) {
      const SubbandSums& request = requests[i];
      const Count sweep = layout_.delay(layout_.rows() - 1, request.dm);
      const Count end =
          std::min(request.coadds, (origin + window_.width - sweep) >> request.coadd_bits);
      while (done[i] < end) {
        const Interval coadds{done[i], std::min(done[i] + most_coadds(request), end)};
        std::exchange(hand_over, start(i, (done[i] << request.coadd_bits) - origin, coadds))();
        done[i] = coadds.end;
      }
    }
    hand_over();
  }
}

void WindowedDedisperser::take_out(const Subtraction& subtraction) {
  std::vector<const Components*> wanted{&subtraction.interference};
  for (const BrightSource& source : subtraction.sources) wanted.push_back(&source.model);
  std::erase_if(wanted, [](const Components* model) { return model->empty(); });
  if (!blanks_.empty() && blanks_ != subtraction.blanks) origin_ = -1;  // their data are gone
  blanks_ = subtraction.blanks;

  std::erase_if(models_, [&](const Components& held) {
    const auto same =
        std::ranges::find_if(wanted, [&](const Components* own) { return *own == held; });
    if (same != wanted.end()) {
      wanted.erase(same);
      return false;
    }
    if (origin_ >= 0) add_to_window(held, 1, origin_);
    return true;
  });
  for (const Components* model : wanted) {
    models_.push_back(*model);
    if (origin_ >= 0) add_to_window(*model, -1, origin_);
  }
  if (origin_ >= 0) clear_blanks();
}

void WindowedDedisperser::move_to(Count origin) {
  if (origin_ == origin) return;
  origin_ = -1;
  load(origin);
  for (const Components& model : models_) add_to_window(model, -1, origin);
  origin_ = origin;
  clear_blanks();
}

void WindowedDedisperser::add_to_window(const Components& model, int sign, Count origin) {
  const Count length = std::min(window_.width, layout_.shape().samples - origin);
  if (length > 0) add(model, layout_.places(model, origin), sign, length);
}

void WindowedDedisperser::clear_blanks() {
  for (const Interval& blank : blanks_) {
    const Interval held{std::max<Count>(blank.begin - origin_, 0),
                        std::min(blank.end - origin_, window_.width)};
    if (held.size() > 0) clear(held);
  }
}

}  // namespace pleat
