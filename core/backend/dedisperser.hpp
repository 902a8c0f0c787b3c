#pragma once

#include <any>

#include "backend/series_bank.hpp"
#include "base/timeline.hpp"
#include "model/cleaning.hpp"
#include "plan/dedispersion.hpp"
#include "plan/store_layout.hpp"
#include "pulses/cube.hpp"

namespace pleat {

/// A device's copy of the spectra that it has measured, which saves reading them again to clean
/// them. It is empty until then, and once they are cleaned.
struct KeptSpectra {
  std::shared_ptr<const SpectrumSource> source;
  const void* device = nullptr;
  std::any buffer;
};

/// Spectra, and what a back end may use to work through them.
struct SpectraJob {
  const SpectrumSource& source;
  OpenclSettings opencl;
  Count buffer_bytes = 0;  // for each of the few buffers that are not the store
  int threads = 1;
  Timeline* timeline = nullptr;
  Count subband_bytes = buffer_bytes;  // for those that are summed on the way to series
  KeptSpectra* kept = nullptr;         // only where the window is wide enough for everything
};

/// The part of the store that is held at a time.
struct StoreWindow {
  Count decimation = 1;
  Count width = 0;  // samples of each row
};

/// Given a request's place, some of its coadds, and their sums, sub-band by sub-band. The coadds of
/// one request come in order.
using SubbandSink = std::function<void(Count, Interval, std::span<const float>)>;

struct SubbandFold {
  SubbandSums sums;
  Cube& cube;
  std::function<void()> when_whole = [] {};
};

/// Waits for some sums, which last until the next are waited for.
using LaterCoadds = std::function<std::span<const float>()>;

class Dedisperser {
 public:
  virtual ~Dedisperser() = default;

  /// Fills the bank's first rows with the series of these DMs, which are rising indices into the
  /// plan's. Done on return.
  virtual void dedisperse(const DedispersionPlan& plan, std::span<const Count> dms,
                          SeriesBank& bank) = 0;
  /// No request's sweep and coadd may be longer than the window.
  virtual void read_subbands(std::span<const SubbandSums> requests, const SubbandSink& sink) = 0;
  /// Adds such sums to their cubes, as subband_folding.hpp says.
  virtual void fold(std::span<const SubbandFold> folds) = 0;
  /// In place of what was taken out before. Later results depend on this one alone.
  virtual void take_out(const Subtraction& subtraction) = 0;
};

/// Moves a window along the store. One that is wide enough for everything is filled only once;
/// otherwise each call reads the files again.
class WindowedDedisperser : public Dedisperser {
 public:
  WindowedDedisperser(const SpectraJob& job, const Cleaning& cleaning, const StoreWindow& window);

  void dedisperse(const DedispersionPlan& plan, std::span<const Count> dms, SeriesBank& bank) final;
  void read_subbands(std::span<const SubbandSums> requests, const SubbandSink& sink) final;
  void fold(std::span<const SubbandFold> folds) final;
  void take_out(const Subtraction& subtraction) final;

 protected:
  /// Finishes some work. It must be called before the window changes, and before the work after
  /// next is started.
  using Later = std::function<void()>;

  [[nodiscard]] const StoreWindow& window() const { return window_; }
  [[nodiscard]] const StoreLayout& layout() const { return layout_; }
  void move_to(Count origin);
  /// As DedispersionPlan::summation takes it.
  [[nodiscard]] virtual Count most_lead() const { return 0; }
  /// Makes the window start at this sample of the store. Samples beyond the data are 0.
  virtual void load(Count origin) = 0;
  /// Makes these samples of the series, the first of which lies at the start of the window.
  virtual void sum(const DedispersionPlan& plan, const Summation& summation, Interval samples,
                   SeriesBank& bank) = 0;
  /// Starts on `coadds` coadds of each sub-band, from sample `first` of the window on. Their result
  /// has a row for each, and is to be taken as a Later is.
  virtual LaterCoadds sum_coadds(const SubbandSums& request, Count first, Count coadds) = 0;
  /// The same, to add them to a cube. This one does that on the host.
  virtual Later fold_coadds(const SubbandSums& request, Count first, Interval coadds, Cube& cube);
  /// Of one request, at a time.
  [[nodiscard]] Count most_coadds(const SubbandSums& request) const;
  /// Adds `sign` times the model's counts to the first `length` samples of the window. The sums
  /// wrap round, so the other sign undoes them.
  virtual void add(const Components& model, const std::vector<ComponentPlace>& places, int sign,
                   Count length) = 0;
  /// Sets these samples of the window to 0.
  virtual void clear(Interval samples) = 0;

 private:
  /// Calls start(request's place, sample of the window, coadds) for each part of each request.
  void in_windows(std::span<const SubbandSums> requests,
                  const std::function<Later(Count, Count, Interval)>& start);
  void add_to_window(const Components& model, int sign, Count origin);
  void clear_blanks();

  StoreWindow window_;
  StoreLayout layout_;
  int threads_;
  Count most_floats_;  // that are brought to the host at a time
  std::vector<Components> models_;
  std::vector<Interval> blanks_;
  Count origin_ = -1;
};

}  // namespace pleat
