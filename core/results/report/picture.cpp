#include "results/report/picture.hpp"

#include <cairo.h>
#include <fmt/format.h>

#include <memory>
#include <span>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "results/report/thinning.hpp"

namespace pleat {
namespace {

// In pixels.
constexpr int kPictureWidth = 1080;
constexpr int kPictureHeight = 720;
constexpr double kHeadingHeight = 100;
constexpr double kPanelMargin = 46;

struct Axis {
  std::string label;
  double min = 0;
  double max = 1;
};

Axis axis_for(std::string label, std::span<const float> values) {
  Axis axis{std::move(label), 0, 0};
  for (const float value : values)
    axis = {axis.label, std::fmin(axis.min, value), std::fmax(axis.max, value)};
  axis.max = std::max(1.05 * axis.max, axis.min + 1);
  return axis;
}

/// Three columns of two panels, under a heading.
class Picture {
 public:
  Picture()
      : surface_(cairo_image_surface_create(CAIRO_FORMAT_RGB24, kPictureWidth, kPictureHeight),
                 cairo_surface_destroy),
        owned_(cairo_create(surface_.get()), cairo_destroy),
        pen_(owned_.get()) {
    cairo_set_source_rgb(pen_, 1, 1, 1);
    cairo_paint(pen_);
    cairo_select_font_face(pen_, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_line_width(pen_, 1);
  }

  /// `anchor` is the share of its length that lies before x.
  void write(const std::string& words, double x, double y, double size = 12, double anchor = 0) {
    const std::string text = printable(words);
    cairo_set_font_size(pen_, size);
    cairo_text_extents_t extents;
    cairo_text_extents(pen_, text.c_str(), &extents);
    cairo_set_source_rgb(pen_, 0.1, 0.14, 0.19);
    cairo_move_to(pen_, x - anchor * extents.x_advance, y);
    cairo_show_text(pen_, text.c_str());
    cairo_new_path(pen_);
  }

  /// What is drawn next goes there.
  void open_panel(int column, int row, const Axis& x, const Axis& y) {
    const double wide = kPictureWidth / 3.0;
    const double high = (kPictureHeight - kHeadingHeight) / 2;
    left_ = column * wide + kPanelMargin + 0.5;
    top_ = kHeadingHeight + row * high + kPanelMargin / 2 + 0.5;
    width_ = wide - 1.5 * kPanelMargin;
    height_ = high - 1.5 * kPanelMargin;
    x_ = x;
    y_ = y;
    write(y.label, left_, top_ - 7, 13);
    write(x.label, left_ + width_ / 2, top_ + height_ + 32, 12, 0.5);
    for (const double share : {0.0, 0.5, 1.0}) {
      write(fmt::format("{:.4g}", std::lerp(x.min, x.max, share)), left_ + share * width_,
            top_ + height_ + 15, 11, share);
      write(fmt::format("{:.4g}", std::lerp(y.min, y.max, share)), left_ - 4,
            top_ + (1 - share) * (height_ - 8) + 8, 11, 1);
    }
    cairo_rectangle(pen_, left_, top_, width_, height_);
    cairo_stroke(pen_);
  }

  /// Evenly along the axis, unless there are `places`.
  void line(std::span<const float> values, bool is_model = false,
            std::span<const float> places = {}) {
    cairo_set_source_rgb(pen_, is_model ? 0.84 : 0.1, is_model ? 0.18 : 0.14, 0.2);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) continue;
      const double along = places.empty()
                               ? (static_cast<double>(i) + 0.5) / static_cast<double>(values.size())
                               : (places[i] - x_.min) / (x_.max - x_.min);
      const double up = std::clamp((values[i] - y_.min) / (y_.max - y_.min), 0.0, 1.0);
      cairo_line_to(pen_, left_ + along * width_, top_ + (1 - up) * height_);
    }
    cairo_stroke(pen_);
  }

  /// The first row is at the bottom. `shades` run from white to black.
  void image(std::span<const float> values, Count columns, Bounds<double> shades) {
    const Count rows = std::ssize(values) / columns;
    const auto edge = [](double start, double size, Count i, Count count) {
      return std::round(start + size * static_cast<double>(i) / static_cast<double>(count));
    };
    for (Count i = 0; i < rows * columns; ++i) {
      const double grey =
          std::clamp((shades.max - values[i]) / (shades.max - shades.min), 0.0, 1.0);
      const double x = edge(left_, width_, i % columns, columns);
      const double y = edge(top_ + height_, -height_, i / columns, rows);
      cairo_set_source_rgb(pen_, grey, grey, grey);
      cairo_rectangle(pen_, x, y, edge(left_, width_, i % columns + 1, columns) - x,
                      edge(top_ + height_, -height_, i / columns + 1, rows) - y);
      cairo_fill(pen_);
    }
  }

  [[nodiscard]] std::string png() const {
    std::string bytes;
    const auto append = [](void* to, const unsigned char* data, unsigned size) {
      static_cast<std::string*>(to)->append(reinterpret_cast<const char*>(data), size);
      return CAIRO_STATUS_SUCCESS;
    };
    const cairo_status_t status = cairo_surface_write_to_png_stream(surface_.get(), append, &bytes);
    if (status != CAIRO_STATUS_SUCCESS)
      throw RunError("a picture cannot be drawn: {}", cairo_status_to_string(status));
    return bytes;
  }

 private:
  std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)> surface_;
  std::unique_ptr<cairo_t, void (*)(cairo_t*)> owned_;
  cairo_t* pen_;
  double left_ = 0, top_ = 0, width_ = 0, height_ = 0;  // of the panel
  Axis x_, y_;
};

/// Each row twice over. `run` neighbouring rows are joined, and the noise keeps its size.
std::vector<float> two_turns(std::span<const float> rows, Count bins, Count run = 1) {
  std::vector<float> joined(2 * bins * ceil_div(std::ssize(rows) / bins, run));
  const auto scale = static_cast<float>(1 / std::sqrt(run));
  for (Count i = 0; i < std::ssize(rows); ++i) {
    for (const Count turn : {0, 1})
      joined[(i / bins / run * 2 + turn) * bins + i % bins] += scale * rows[i];
  }
  return joined;
}

/// With so few rows that the pulse shows in each.
void draw_plane(Picture& picture, const Refinement& refined, std::span<const float> plane,
                bool joins) {
  constexpr double kShowingSnr = 3.5;
  constexpr double kFewestRows = 8;
  const Count bins = std::ssize(refined.profile);
  const auto rows = static_cast<double>(plane.size()) / static_cast<double>(bins);
  const double wanted = std::fmax(std::pow(refined.snr / kShowingSnr, 2), kFewestRows);
  const double run = joins ? std::max(1.0, std::floor(rows / wanted)) : 1;
  const double expected = std::ranges::max(refined.model) / std::sqrt(rows / run);
  picture.image(two_turns(plane, bins, static_cast<Count>(run)), 2 * bins,
                {0, std::fmax(1.3 * expected, 3.5)});
}

void draw_folds(Picture& picture, const Findings& findings, const Refinement& refined,
                double duration) {
  const Axis phase{"Phase (turns)", 0, 2};
  const Count bins = std::ssize(refined.profile);
  picture.open_panel(0, 0, phase, axis_for("Profile (sigma)", refined.profile));
  picture.line(two_turns(refined.profile, bins));
  picture.line(two_turns(refined.model, bins), true);
  const bool is_stack = findings.kind == FindingsOf::stack;
  picture.open_panel(0, 1, phase,
                     is_stack ? Axis{"Epoch", 0, static_cast<double>(findings.members.size())}
                              : Axis{"Time (s)", 0, duration});
  draw_plane(picture, refined, refined.time_phase, !is_stack);

  if (refined.dms.size() > 1 && refined.dms.back() > refined.dms.front()) {
    picture.open_panel(1, 0, {"DM (pc/cm^3)", refined.dms.front(), refined.dms.back()},
                       axis_for("S/N", refined.dm_snrs));
    picture.line(refined.dm_snrs, false, refined.dms);
  }
  if (const auto& centres = refined.subband_frequencies; !centres.empty()) {
    picture.open_panel(1, 1, phase, {"Frequency (MHz)", centres.front(), centres.back()});
    draw_plane(picture, refined, refined.frequency_phase, true);
  }
  if (const auto& offsets = refined.grid_period_offsets; !offsets.empty()) {
    const Axis period{"Change of period (us)", 1e6 * offsets.front(), 1e6 * offsets.back()};
    if (refined.grid_dms.empty()) {
      picture.open_panel(2, 0, period, axis_for("S/N", refined.grid_snrs));
      picture.line(refined.grid_snrs);
    } else {
      picture.open_panel(2, 0, period,
                         {"S/N by DM", refined.grid_dms.front(), refined.grid_dms.back()});
      picture.image(refined.grid_snrs, std::ssize(offsets), {0, std::fmax(refined.snr, 1)});
    }
  }
  if (!refined.subint_snrs.empty() && !is_stack) {
    const auto [measured, steady] = snr_growth(refined.subint_snrs, 128);
    picture.open_panel(2, 1, {"Time (s)", 0, duration}, axis_for("S/N so far", measured));
    picture.line(measured);
    picture.line(steady, true);
  }
}

}  // namespace

std::string candidate_picture(const Findings& findings, Count index) {
  const Candidate& own = findings.candidates[index];
  const SeriesHeader& header = findings.header(own.series);
  Picture picture;
  picture.write(
      fmt::format("Candidate {}: {} {}", index + 1, own.is_flagged() ? own.flags() : "unflagged",
                  own.known.empty() ? own.verdict.reason() : own.known),
      16, 26, 19);
  std::string numbers =
      fmt::format("Period {:.9g} s   DM {:.5g}   S/N {:.1f}   duty {:.2g}%", own.peak.period,
                  header.dm.value_or(0), own.peak.snr, 100 * own.peak.duty_cycle());
  if (own.refined) {
    numbers += fmt::format("   Refined: {:.9g} s, DM {:.5g}, S/N {:.1f}", own.refined->period.value,
                           own.refined->dm.value, own.refined->snr);
  }
  picture.write(numbers, 16, 50, 15);
  std::string where = header.path;
  if (header.mjd) where += fmt::format("   MJD {:.5f}", *header.mjd);
  if (header.position)
    where += fmt::format("   RA {:.4f}, Dec {:.4f}", header.position->ra, header.position->dec);
  picture.write(where, 16, 72, 13);
  if (!own.listing.seen_in.empty()) picture.write("Seen in " + own.listing.seen_in, 16, 91, 13);
  if (own.refined && !own.refined->profile.empty()) {
    draw_folds(picture, findings, *own.refined, header.shape.duration());
  } else {
    picture.write("These results have no fold of it.", kPictureWidth / 2.0, kPictureHeight / 2.0,
                  15, 0.5);
  }
  return picture.png();
}

}  // namespace pleat
