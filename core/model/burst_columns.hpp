#pragma once

#include "model/columns.hpp"

namespace pleat {

/// As list_candidate_columns does, in the order of bursts.csv. The rows are those of `findings`.
void list_burst_columns(auto&& add, const Findings& findings) {
  using Row = Burst;
  const auto of_header = [&](const Column& column, const auto& get) {
    add(
        column, [=, &findings](const Row& row) { return get(row, findings.header(row.series)); },
        Derived());
  };
  const auto measured = [&](Column value, const char* error, Measurement Row::*member) {
    add_member<Row>(add, value, member, &Measurement::value);
    add_member<Row>(add, {error, "{:.3g}"}, member, &Measurement::error);
  };

  add(
      {"rank"}, [&](const Row& row) -> Count { return &row - findings.bursts.data() + 1; },
      Derived());
  measured({"time", "{:.7f}"}, "time_err", &Row::time);
  of_header({"mjd", "{:.11f}"}, [](const Row& row, const SeriesHeader& header) {
    return header.mjd.value_or(NAN) + row.time.value / kSecondsInDay;
  });
  of_header({"mjd_err", "{:.3g}"}, [](const Row& row, const SeriesHeader& header) {
    return header.mjd ? row.time.error / kSecondsInDay : NAN;
  });
  measured({"dm", "{:.7g}"}, "dm_err", &Row::dm);
  add_member<Row>(add, {"snr", "{:.2f}"}, &Row::snr);
  measured({"width", "{:.4g}"}, "width_err", &Row::width);
  add(
      {"flags"}, [](const Row& row) { return row.verdict.words(); },
      [](Row& row, const std::string& words) { row.verdict = row.verdict.with_words(words); });
  add(
      {"reason"}, [](const Row& row) { return std::string(row.verdict.reason()); },
      [](Row& row, const std::string& text) { row.verdict = row.verdict.with_text(text); });
  add_member<Row>(add, {"candidate", "{}", Column::kZeroIsNone}, &Row::candidate);
  add_member<Row>(add, {"freq_min", "{:.7g}"}, &Row::band, &Bounds<double>::min);
  add_member<Row>(add, {"freq_max", "{:.7g}"}, &Row::band, &Bounds<double>::max);
  of_header({"file", "{}", Column::kNotStored | Column::kPath},
            [](const Row&, const SeriesHeader& header) { return header.path; });
  of_header({"observation"},
            [](const Row&, const SeriesHeader& header) { return header.observation; });
  add_member<Row>(add, {"series", "{}", Column::kStoredOnly}, &Row::series);
  add_member<Row>(add, {"view_step", "{}", Column::kStoredOnly}, &Row::view_step);
  add_member<Row>(add, {"view_dm_step", "{}", Column::kStoredOnly}, &Row::view_dm_step);
  if (findings.kind != FindingsOf::shortlist) return;
  add_member<Row>(add, {"sightings"}, &Row::sightings);
  add_member<Row>(add, {"seen_in"}, &Row::seen_in);
}

/// An array under /burst_views, which has so many rows for each burst.
struct ViewArray {
  const char* name;
  std::vector<float> BurstView::*values;
  Count rows;
};

constexpr ViewArray kViewArrays[] = {{"profile", &BurstView::profile, 1},
                                     {"spectrum", &BurstView::spectrum, BurstView::kRows},
                                     {"dm_time", &BurstView::dm_time, BurstView::kRows}};

}  // namespace pleat
