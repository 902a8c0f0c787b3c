#pragma once

#include <memory>

#include "model/spectra.hpp"

namespace pleat {

/// How events, and rows that have times, are held.
enum class Arrangement { suited, points, grid };

/// What the user says of input files.
struct InputOptions {
  bool raw = false;  // headerless samples
  std::optional<SampleType> type;
  std::optional<double> tsamp;      // seconds
  std::optional<double> time_unit;  // seconds in one unit of a table's time column
  std::string column;               // of a table's values: a name, or a number from 1
  std::string dataset;              // within an HDF5 file
  bool invert = false;
  std::optional<Bounds<double>> energy;  // of the events to keep, in the units of their column
  std::string weights;                   // the column that holds those of events
  std::optional<Bounds<double>> time;    // seconds from the start of the data: the part to take
  std::optional<Position> position;      // in place of the header's
  std::optional<Count> ifs;              // the first so many IFs are added

  // These follow from the command and its settings.
  std::optional<double> shortest_period;   // seconds; events and uneven times are binned to suit it
  std::optional<Arrangement> arrangement;  // if absent, a grid
  bool is_folded = false;                  // at a named period, which events need no grid for
};

struct EventList;

/// Rows in any order. One whose time is not finite is left out, and a missing value is NaN.
struct TimedValues {
  std::vector<double> times;
  std::vector<double> values;
  std::vector<double> weights;  // in proportion to 1 over the variance; empty if they are equal
  /// They come from a column that nothing names as errors. Only a fit of points can test that.
  bool guesses_weights = false;
  bool are_magnitudes = false;
};

/// A header, with what a user should be told of it.
struct OpenedSeries {
  SeriesHeader header;
  std::vector<std::string> warnings;
  /// Why the samples cannot be read, where the header by itself is sound.
  std::optional<std::string> data_problem;
  std::string note;  // how it was understood, where nothing is wrong
  /// For a mission's light curve, which may be one sector of several. The times are in seconds.
  std::function<TimedValues()> sector;
  /// For a mission's events, which other instruments may have recorded too.
  std::shared_ptr<const EventList> events;
  Count unnamed_ifs = 0;  // how many it has, if nothing says which of them make up the intensity

  void add_note(std::string_view text) {
    note.append(note.empty() ? header.path + ": " : "; ").append(text);
  }
};

/// Likewise for channelised data.
struct OpenedSpectra {
  std::shared_ptr<const SpectrumSource> source;
  std::vector<std::string> files;  // in time order
  std::vector<std::string> warnings;
  /// Why there is nothing to read, where the header by itself is sound.
  std::optional<std::string> data_problem;
  std::string note;
  Count unnamed_ifs = 0;
};

/// A source whose read(spectra, out) is `reader(header, spectra, out)`.
template <typename Reader>
std::shared_ptr<const SpectrumSource> spectra_read_by(SpectraHeader header, Reader reader) {
  struct Source : SpectrumSource {
    SpectraHeader own;
    Reader read_with;

    Source(SpectraHeader stated, Reader given)
        : own(std::move(stated)), read_with(std::move(given)) {}
    [[nodiscard]] const SpectraHeader& header() const override { return own; }
    void read(Interval spectra, std::span<std::byte> out) const override {
      read_with(own, spectra, out);
    }
  };
  return std::make_shared<Source>(std::move(header), std::move(reader));
}

}  // namespace pleat
