#pragma once

#include <fmt/format.h>

#include <cmath>

#include "base/errors.hpp"
#include "model/columns.hpp"

// The tables of results.h5 besides the peaks and candidates, listed as model/columns.hpp lists
// those.
namespace pleat::results {

struct InputRow {
  Count series = 0;
  SeriesHeader header;
};

struct FileRow {
  std::string path;
};

struct DmPointRow {
  Count rank = 0;
  float dm = 0;
  float snr = 0;
};

/// -1 for none, as beams may count from 0.
template <typename Row>
void add_beam(auto& add, auto beam_of) {
  add(
      {"beam", "{}", Column::kAdded}, [=](const Row& row) { return beam_of(row).value_or(-1); },
      [=](Row& row, Count beam) {
        if (beam >= 0) beam_of(row) = beam;
      });
}

void list_columns(auto& add, std::type_identity<InputRow> /*row*/) {
  using Row = InputRow;
  const auto header = [&](const Column& column, auto... members) {
    add_member<Row>(add, column, &Row::header, members...);
  };
  add_member<Row>(add, {"series"}, &Row::series);
  header({"file"}, &SeriesHeader::path);
  header({"format"}, &SeriesHeader::format);
  header({"source"}, &SeriesHeader::source);
  header({"telescope"}, &SeriesHeader::telescope);
  header({"samples"}, &SeriesHeader::shape, &Shape::samples);
  header({"tsamp"}, &SeriesHeader::shape, &Shape::tsamp);
  header({"mjd"}, &SeriesHeader::mjd);
  header({"dm"}, &SeriesHeader::dm);
  add(
      {"barycentric"},
      [](const InputRow& row) {
        return row.header.barycentric ? Count{*row.header.barycentric} : -1;
      },
      [](InputRow& row, Count flag) {
        if (flag >= 0) row.header.barycentric = flag > 0;
      });
  header({"data_file", "{}", Column::kAdded}, &SeriesHeader::data_path);
  header({"ra", "{}", Column::kAdded}, &SeriesHeader::position, &Position::ra);
  header({"dec", "{}", Column::kAdded}, &SeriesHeader::position, &Position::dec);
  header({"lowest_channel", "{}", Column::kAdded}, &SeriesHeader::band, &Band::lowest);
  header({"highest_channel", "{}", Column::kAdded}, &SeriesHeader::band, &Band::highest);
  header({"channel_width", "{}", Column::kAdded}, &SeriesHeader::band, &Band::channel_width);
  header({"channels", "{}", Column::kAdded}, &SeriesHeader::band, &Band::channels);
  constexpr int kAdded = Column::kAdded;
  header({"observation", "{}", kAdded}, &SeriesHeader::observation);
  add_beam<Row>(
      add, [](auto& row) -> auto& { return row.header.beam; });
  header({"start", "{}", kAdded}, &SeriesHeader::start);
  header({"bary_epoch", "{}", kAdded}, &SeriesHeader::dating, &Dating::epoch);
  header({"bary_rate", "{}", kAdded}, &SeriesHeader::dating, &Dating::bary_rate);
  header({"source_rate", "{}", kAdded}, &SeriesHeader::dating, &Dating::source_rate);
  add(
      {"followed", "{}", kAdded},
      [](const Row& row) -> Count { return row.header.has_known_delays; },
      [](Row& row, Count flag) { row.header.has_known_delays = flag != 0; });
  header({"followed_accel", "{}", kAdded}, &SeriesHeader::followed, &Motion::accel);
  header({"followed_jerk", "{}", kAdded}, &SeriesHeader::followed, &Motion::jerk);
  header({"top_frequency", "{}", kAdded}, &SeriesHeader::top_frequency);
  header({"file_duration", "{}", kAdded}, &SeriesHeader::file_duration);
  header({"summed_ifs", "{}", kAdded}, &SeriesHeader::summed_ifs);
}

void list_columns(auto& add, std::type_identity<Member> /*row*/) {
  using Row = Member;
  add_member<Row>(add, {"name"}, &Row::name);
  add_member<Row>(add, {"mjd"}, &Row::mjd);
  add_member<Row>(add, {"duration"}, &Row::duration);
  add_member<Row>(add, {"ra"}, &Row::position, &Position::ra);
  add_member<Row>(add, {"dec"}, &Row::position, &Position::dec);
  add_beam<Row>(
      add, [](auto& row) -> auto& { return row.beam; });
}

void list_columns(auto& add, std::type_identity<TimingModel> /*row*/) {
  using Row = TimingModel;
  const auto orbit = [&](const char* name, auto member) {
    add_member<Row>(add, {name}, &Row::orbit, member);
  };
  add_member<Row>(add, {"name"}, &Row::name);
  add_member<Row>(add, {"ra"}, &Row::position, &Position::ra);
  add_member<Row>(add, {"dec"}, &Row::position, &Position::dec);
  add_member<Row>(add, {"dm"}, &Row::dm);
  add_member<Row>(add, {"pepoch"}, &Row::epoch);
  add_member<Row>(add, {"f0"}, &Row::f0);
  add_member<Row>(add, {"f1"}, &Row::f1);
  add_member<Row>(add, {"f2"}, &Row::f2);
  add_member<Row>(add, {"f3"}, &Row::f3);
  orbit("pb", &KeplerOrbit::period);
  orbit("a1", &KeplerOrbit::size);
  orbit("ecc", &KeplerOrbit::eccentricity);
  orbit("om", &KeplerOrbit::periastron);
  orbit("t0", &KeplerOrbit::epoch);
  orbit("pbdot", &KeplerOrbit::period_rate);
  orbit("a1dot", &KeplerOrbit::size_rate);
  orbit("omdot", &KeplerOrbit::periastron_rate);
  add_member<Row>(add, {"gamma", "{}", Column::kAdded}, &Row::orbit, &KeplerOrbit::gamma);
  add_member<Row>(add, {"ra_drift", "{}", Column::kAdded}, &Row::drift, &Position::ra);
  add_member<Row>(add, {"dec_drift", "{}", Column::kAdded}, &Row::drift, &Position::dec);
}

void list_columns(auto& add, std::type_identity<FileRow> /*row*/) {
  using Row = FileRow;
  add_member<Row>(add, {"file"}, &Row::path);
}

void list_columns(auto& add, std::type_identity<SkippedInput> /*row*/) {
  using Row = SkippedInput;
  add_member<Row>(add, {"file"}, &Row::path);
  add_member<Row>(add, {"reason"}, &Row::reason);
}

void list_columns(auto& add, std::type_identity<SearchedRange> /*row*/) {
  using Row = SearchedRange;
  add_member<Row>(add, {"series"}, &Row::series);
  add_member<Row>(add, {"range"}, &Row::range);
  add_member<Row>(add, {"period_min"}, &Row::period_min);
  add_member<Row>(add, {"period_max"}, &Row::period_max);
  add_member<Row>(add, {"bins_min"}, &Row::bins_min);
  add_member<Row>(add, {"bins_max"}, &Row::bins_max);
  add_member<Row>(add, {"trials"}, &Row::trials);
  add_member<Row>(add, {"detrend_width"}, &Row::detrend_width);
  add_member<Row>(add, {"tsamp", "{}", Column::kAdded}, &Row::tsamp);
  add_member<Row>(add, {"samples", "{}", Column::kAdded}, &Row::samples);
  add_member<Row>(add, {"accels", "{}", Column::kAdded}, &Row::accels);
  add_member<Row>(add, {"accel_min", "{}", Column::kAdded}, &Row::accel_min);
  add_member<Row>(add, {"accel_max", "{}", Column::kAdded}, &Row::accel_max);
  add_member<Row>(add, {"ducy_min", "{}", Column::kAdded}, &Row::ducy_min);
  add_member<Row>(add, {"ducy_max", "{}", Column::kAdded}, &Row::ducy_max);
  add_member<Row>(add, {"motions", "{}", Column::kAdded}, &Row::motions);
  add_member<Row>(add, {"jerk_min", "{}", Column::kAdded}, &Row::jerk_min);
  add_member<Row>(add, {"jerk_max", "{}", Column::kAdded}, &Row::jerk_max);
  add_member<Row>(add, {"orbit_period_min", "{}", Column::kAdded}, &Row::orbit_min);
  add_member<Row>(add, {"orbit_period_max", "{}", Column::kAdded}, &Row::orbit_max);
  add_member<Row>(add, {"orbit_x_max", "{}", Column::kAdded}, &Row::orbit_size);
  add(
      {"method", "{}", Column::kAdded},
      [](const Row& row) { return std::string(method_name(row.method)); },
      [](Row& row, const std::string& name) {
        const auto* known = std::ranges::find(kMethodNames, name);
        if (known == kMethodNames.end()) throw InputError("a range has the method '{}'", name);
        row.method = static_cast<Method>(known - kMethodNames.begin());
      });
  add_member<Row>(add, {"spectral_index", "{}", Column::kAdded}, &Row::spectral_index);
}

void list_columns(auto& add, std::type_identity<Bounds<double>> /*row*/) {
  using Row = Bounds<double>;
  add_member<Row>(add, {"freq_min"}, &Row::min);
  add_member<Row>(add, {"freq_max"}, &Row::max);
}

void list_columns(auto& add, std::type_identity<FlagSummary> /*row*/) {
  using Row = FlagSummary;
  add_member<Row>(add, {"channels"}, &Row::channels);
  add_member<Row>(add, {"flagged_channels"}, &Row::flagged_channels);
  add_member<Row>(add, {"blocks"}, &Row::blocks);
  add_member<Row>(add, {"flagged_blocks"}, &Row::flagged_blocks);
  add_member<Row>(add, {"share"}, &Row::share);
}

void list_columns(auto& add, std::type_identity<SeriesCondition> /*row*/) {
  using Row = SeriesCondition;
  const auto condition = [&](const Column& column, auto member) {
    add_member<Row>(add, column, &Row::condition, member);
  };
  add_member<Row>(add, {"series"}, &Row::series);
  condition({"outliers"}, &Condition::outliers);
  condition({"runs"}, &Condition::runs);
  condition({"steps"}, &Condition::steps);
  condition({"pulses"}, &Condition::pulses);
  condition({"missing"}, &Condition::missing);
  condition({"gaps"}, &Condition::gaps);
  condition({"knee"}, &Condition::knee);
  condition({"skew"}, &Condition::skew);
  condition({"mains"}, &Condition::mains);
  condition({"mains_min", "{}", Column::kAdded}, &Condition::mains_min);
  condition({"mains_max", "{}", Column::kAdded}, &Condition::mains_max);
}

void list_columns(auto& add, std::type_identity<NoisePoint> /*row*/) {
  using Row = NoisePoint;
  add_member<Row>(add, {"freq"}, &Row::frequency);
  add_member<Row>(add, {"power"}, &Row::power);
  add_member<Row>(add, {"model"}, &Row::model);
}

void list_columns(auto& add, std::type_identity<OverviewPoint> /*row*/) {
  using Row = OverviewPoint;
  add_member<Row>(add, {"range"}, &Row::range);
  add_member<Row>(add, {"period"}, &Row::period);
  add_member<Row>(add, {"snr"}, &Row::snr);
  add_member<Row>(add, {"threshold"}, &Row::threshold);
}

void list_columns(auto& add, std::type_identity<DmPointRow> /*row*/) {
  using Row = DmPointRow;
  add_member<Row>(add, {"rank"}, &Row::rank);
  add_member<Row>(add, {"dm"}, &Row::dm);
  add_member<Row>(add, {"snr"}, &Row::snr);
}

void list_columns(auto& add, std::type_identity<SeriesHit> /*row*/) {
  using Row = SeriesHit;
  const auto hit = [&](const Column& column, auto member) {
    add_member<Row>(add, column, &Row::hit, member);
  };
  add_member<Row>(add, {"series"}, &Row::series);
  hit({"range"}, &Hit::range);
  hit({"period"}, &Hit::period);
  hit({"halvings"}, &Hit::halvings);
  hit({"level"}, &Hit::level);
  hit({"bin"}, &Hit::bin);
  hit({"value"}, &Hit::value);
  hit({"before"}, &Hit::before);
  hit({"after"}, &Hit::after);
  hit({"snr"}, &Hit::snr);
  hit({"trial", "{}", Column::kAdded}, &Hit::trial);
  add_member<Row>(add, {"accel", "{}", Column::kAdded}, &Row::motion, &Motion::accel);
  list_motion_columns<Row>(add, Column::kAdded);
}

}  // namespace pleat::results
