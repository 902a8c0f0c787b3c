#pragma once

#include <memory>
#include <optional>

#include "backend/series_passes.hpp"
#include "base/timeline.hpp"
#include "clean/series/exposure.hpp"

namespace pleat {

class Backend;

/// What became of one series.
struct Conditioned {
  SampleScale scale;
  std::optional<Condition> condition;  // if it was measured
  std::vector<Bounds<double>> lines;   // Hz; found and removed
  std::vector<Mains> mains;            // whose those are
  std::vector<NoisePoint> noise;
  Exposure exposure;
  /// Whether its noise was measured, and it needed nothing but that constant runs count as gaps.
  bool was_fit = false;
};

/// Makes series fit to be searched, where they lie. docs/developers/conditioning.md gives the
/// method.
class Conditioner {
 public:
  /// It works on `places` series at once, on the host if there is no back end. Throws an InputError
  /// if the user's lines would leave next to nothing.
  Conditioner(Backend* backend, const Conditioning& what, Count places, int threads,
              Timeline* timeline);

  /// More would be no faster.
  static Count ample_places(const Shape& shape, const Backend& backend, int threads);
  /// The back end's memory for so many places.
  static Count bytes(const Conditioning& what, Count places);

  [[nodiscard]] bool is_idle() const { return !passes_; }
  /// On the bank's first rows, one for each scale. What becomes of one does not depend on the
  /// others.
  std::vector<Conditioned> apply(SeriesBank& bank, std::span<const SampleScale> scales);
  /// The same for some rows. `results` are by row, and come with the scales of those.
  void apply(SeriesBank& bank, std::vector<Count> rows, std::span<Conditioned> results);

 private:
  struct Series;
  using Batch = std::span<Series* const>;

  /// Those of `rows`, whose results hold their scales.
  void condition(SeriesBank& bank, std::span<const Count> rows, std::span<Conditioned> results);
  [[nodiscard]] bool needs_finer(const Conditioned& series) const;
  [[nodiscard]] bool removes_hum(const Series& series) const;
  void survey(Batch batch);
  void drop_fill_values(Batch batch);
  void find_events(Batch batch);
  void mend(Batch batch, int rounds);
  void remove_lines(Batch batch);
  void detrend(Batch batch);
  void hide_sources(Batch batch);
  void measure_noise(Batch batch);
  void take_spectrum(Series& series) const;
  void filter(Batch batch);
  void conclude(Series& series);
  void for_each(Batch batch, const std::function<void(Series&)>& decide) const;

  Backend* backend_;
  Conditioning what_;
  std::optional<Conditioning> finer_what_;  // if that is only rough
  std::unique_ptr<Conditioner> finer_;      // once a series has needed it
  Count places_;
  int threads_;
  int deciders_;  // threads for the decisions between passes
  Timeline* timeline_;
  std::optional<ConditioningPlan> plan_;
  std::unique_ptr<SeriesPasses> passes_;
};

}  // namespace pleat
