#pragma once

#include <memory>
#include <span>

#include "io/output_file.hpp"
#include "model/findings.hpp"

namespace pleat {

/// How results were made.
struct Provenance {
  std::string settings;  // a config file's text
  std::string backend;
  std::string device;
};

/// One range of one series: a row of `snr` for each period, a column for each width.
struct PeriodogramView {
  std::span<const double> periods;
  std::span<const Count> bins;
  std::span<const Count> widths;
  std::span<const float> snr;
};

/// Writes results.h5, which docs/output.md describes. Failures are RunErrors that name the file.
class ResultsWriter {
 public:
  explicit ResultsWriter(const OutputFile& file);
  ~ResultsWriter();
  ResultsWriter(const ResultsWriter&) = delete;
  ResultsWriter& operator=(const ResultsWriter&) = delete;

  void add_periodogram(Count series, Count range, const PeriodogramView& periodogram);
  /// Writes the rest and closes the file.
  void finish(const Findings& findings, const Provenance& provenance);

 private:
  struct Open;
  std::string name_;
  std::unique_ptr<Open> open_;
};

}  // namespace pleat
