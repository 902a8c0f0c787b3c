#include "backend/dedisperser.hpp"

#include <algorithm>

namespace pleat {
namespace {

constexpr Count kMostSummedBytes = 32 * kMebibyte;

}  // namespace

WindowedDedisperser::WindowedDedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                         const StoreWindow& window)
    : window_(window),
      layout_(job.source.header(), cleaning, window.decimation),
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
  std::vector<Count> done(requests.size());  // coadds
  while (true) {
    Count origin = layout_.shape().samples;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (done[i] < requests[i].coadds)
        origin = std::min(origin, done[i] << requests[i].coadd_bits);
    }
    if (origin == layout_.shape().samples) return;
    move_to(origin);
    // A device makes the next sums while the host takes the last.
    std::function<void()> hand_over = [] {};
    for (Count i = 0; i < std::ssize(requests); ++i) {
      const SubbandSums& request = requests[i];
      const Count sweep = layout_.delay(layout_.rows() - 1, request.dm);
      const Count end =
          std::min(request.coadds, (origin + window_.width - sweep) >> request.coadd_bits);
      while (done[i] < end) {
        const Count coadds = std::clamp<Count>(
            std::min(most_floats_ / request.subbands, Count{1} << (30 - request.coadd_bits)), 1,
            end - done[i]);
        const Count first = (done[i] << request.coadd_bits) - origin;
        std::function<void()> next = [&sink, i, own = Interval{done[i], done[i] + coadds},
                                      sums = sum_coadds(request, first, coadds)] {
          sink(i, own, sums());
        };
        std::exchange(hand_over, std::move(next))();
        done[i] += coadds;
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
