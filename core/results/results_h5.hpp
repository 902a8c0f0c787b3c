#pragma once

#include <memory>
#include <span>

#include "base/embedded.hpp"
#include "base/files/output_file.hpp"
#include "model/findings.hpp"

namespace pleat {

/// How results were made.
struct Provenance {
  std::string settings;  // a config file's text
  std::string backend;
  std::string device;
  std::string version{program_version()};
};

/// One range of one series: a row of `snr` for each period, a column for each width.
struct PeriodogramView {
  std::span<const double> periods;
  std::span<const Count> bins;
  std::span<const Count> widths;
  std::span<const float> snr;
};

/// One of the motions that a range was searched under.
struct MotionIndex {
  Count index = 0;  // from 0
  Motion motion;
};

/// Writes results.h5, which docs/reference.md describes. Failures are RunErrors that name the file.
class ResultsWriter {
 public:
  explicit ResultsWriter(OutputFile& file);
  ~ResultsWriter();
  ResultsWriter(const ResultsWriter&) = delete;
  ResultsWriter& operator=(const ResultsWriter&) = delete;

  /// `trial` is for searches over motions.
  void add_periodogram(Count series, Count range, const PeriodogramView& periodogram,
                       std::optional<MotionIndex> trial = {});
  /// Writes the rest, and seals the file. `identity` says what the results were made from, in bytes
  /// that only --resume looks into.
  void finish(const Findings& findings, const Provenance& provenance,
              std::string_view identity = {});

 private:
  struct Open;
  /// `in_memory` counts only if nothing has been written yet.
  void writing(bool in_memory, const std::function<void()>& work);

  OutputFile& output_;
  std::unique_ptr<Open> open_;
};

struct StoredResults {
  Findings findings;  // samples cannot be read through its headers
  Provenance provenance;
};

/// Reads all but the periodograms. Failures are InputErrors that name the file.
StoredResults read_results(const std::string& path);
/// Only a search's candidates and bursts, without their folds and views, and the first input and
/// those that they name. Of a stack or a short list, only its kind.
Findings read_candidates(const std::string& path);
/// Gives some of those candidates their folds.
void read_folds(const std::string& path, std::span<const std::pair<Count, Refinement*>> by_rank);
/// Likewise for bursts.
void read_views(const std::string& path, std::span<const std::pair<Count, BurstView*>> by_rank);
/// Empty if the results have none.
std::string read_identity(const std::string& path);

}  // namespace pleat
