#include "results/report/canvas.hpp"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <cairo.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>
#include <vector>

#include "base/errors.hpp"

namespace pleat::picture {
namespace {

using Surface = std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)>;

cairo_status_t append_bytes(void* to, const unsigned char* data, unsigned size) {
  static_cast<std::string*>(to)->append(reinterpret_cast<const char*>(data), size);
  return CAIRO_STATUS_SUCCESS;
}

void require_drawn(cairo_status_t status) {
  if (status != CAIRO_STATUS_SUCCESS)
    throw RunError("a picture cannot be drawn: {}", cairo_status_to_string(status));
}

void set_colour(cairo_t* context, Colour colour) {
  cairo_set_source_rgb(context, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0,
                       (colour & 0xff) / 255.0);
}

struct TextRun {
  std::string text;
  bool is_raised = false;
};

/// Many fonts lack the superscript minus, so powers are set in small ordinary letters.
std::vector<TextRun> runs_of(std::string_view text) {
  using Power = std::pair<std::string_view, std::string_view>;
  static constexpr Power kPowers[] = {{"⁻", "−"}, {"¹", "1"}, {"²", "2"}, {"³", "3"}};
  std::vector<TextRun> runs;
  while (!text.empty()) {
    const Power* power = std::ranges::find_if(
        kPowers, [&](const Power& own) { return text.starts_with(own.first); });
    const bool is_raised = power != std::end(kPowers);
    if (runs.empty() || runs.back().is_raised != is_raised) runs.push_back({"", is_raised});
    runs.back().text += is_raised ? power->second : text.substr(0, 1);
    text.remove_prefix(is_raised ? power->first.size() : 1);
  }
  return runs;
}

void set_font(cairo_t* context, const Lettering& lettering, bool is_raised) {
  cairo_select_font_face(context, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                         lettering.is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(context, lettering.size * (is_raised ? 0.72 : 1));
}

/// For each of so many pixels, the cell that holds its middle.
std::vector<Count> cells_under(std::span<const double> edges, Count pixels) {
  std::vector<Count> cells(pixels);
  for (Count i = 0, cell = 0; i < pixels; ++i) {
    const double middle = (static_cast<double>(i) + 0.5) / static_cast<double>(pixels);
    while (cell + 2 < std::ssize(edges) && edges[cell + 1] <= middle) ++cell;
    cells[i] = cell;
  }
  return cells;
}

}  // namespace

struct Canvas::State {
  Format format = Format::png;
  double pixels = 1;  // in a point
  std::string bytes;
  Surface surface{nullptr, cairo_surface_destroy};
  std::unique_ptr<cairo_t, decltype(&cairo_destroy)> context{nullptr, cairo_destroy};
};

Canvas::Canvas(Format format, double width, double height, double dpi)
    : state_(std::make_unique<State>()) {
  State& own = *state_;
  own.format = format;
  own.pixels = dpi / 72;
  if (format == Format::png) {
    own.surface.reset(cairo_image_surface_create(
        CAIRO_FORMAT_RGB24, std::lround(width * own.pixels), std::lround(height * own.pixels)));
    cairo_surface_set_device_scale(own.surface.get(), own.pixels, own.pixels);
  } else if (format == Format::pdf) {
    own.surface.reset(cairo_pdf_surface_create_for_stream(append_bytes, &own.bytes, width, height));
  } else {
    own.surface.reset(cairo_svg_surface_create_for_stream(append_bytes, &own.bytes, width, height));
    cairo_svg_surface_set_document_unit(own.surface.get(), CAIRO_SVG_UNIT_PT);
  }
  own.context.reset(cairo_create(own.surface.get()));
  cairo_t* context = own.context.get();
  set_colour(context, 0xffffff);
  cairo_paint(context);
  cairo_set_line_join(context, CAIRO_LINE_JOIN_ROUND);

  // Without hinting, text has one length at every resolution.
  const std::unique_ptr<cairo_font_options_t, decltype(&cairo_font_options_destroy)> options(
      cairo_font_options_create(), cairo_font_options_destroy);
  cairo_font_options_set_hint_metrics(options.get(), CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_hint_style(options.get(), CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_antialias(options.get(), CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(context, options.get());
}

Canvas::~Canvas() = default;

double Canvas::length_of(const std::string& text, const Lettering& lettering) {
  double length = 0;
  for (const TextRun& run : runs_of(text)) {
    set_font(state_->context.get(), lettering, run.is_raised);
    cairo_text_extents_t extents;
    cairo_text_extents(state_->context.get(), run.text.c_str(), &extents);
    length += extents.x_advance;
  }
  return length;
}

void Canvas::write(const std::string& text, Point place, const Lettering& lettering) {
  cairo_t* context = state_->context.get();
  const double before = lettering.anchor * length_of(text, lettering);
  cairo_save(context);
  set_colour(context, 0);
  cairo_translate(context, place.x, place.y);
  if (lettering.runs_up) cairo_rotate(context, -std::numbers::pi / 2);
  cairo_move_to(context, -before, 0);
  for (const TextRun& run : runs_of(text)) {
    const double rise = run.is_raised ? 0.36 * lettering.size : 0;
    set_font(context, lettering, run.is_raised);
    cairo_rel_move_to(context, 0, -rise);
    cairo_show_text(context, run.text.c_str());
    cairo_rel_move_to(context, 0, rise);
  }
  cairo_restore(context);
  cairo_new_path(context);
}

void Canvas::line(std::span<const Point> points, const Pen& pen) {
  static constexpr double kDashes[] = {3, 2};
  cairo_t* context = state_->context.get();
  for (const auto& [x, y] : points) {
    if (std::isfinite(x + y)) {
      cairo_line_to(context, x, y);
    } else {
      cairo_new_sub_path(context);
    }
  }
  set_colour(context, pen.colour);
  cairo_set_line_width(context, pen.width);
  cairo_set_dash(context, kDashes, pen.is_dashed ? 2 : 0, 0);
  cairo_stroke(context);
}

void Canvas::frame(const Box& box) {
  cairo_rectangle(state_->context.get(), box.left, box.top, box.width, box.height);
  line({}, {});
}

void Canvas::dot(Point place, Colour colour) {
  if (!std::isfinite(place.x + place.y)) return;
  set_colour(state_->context.get(), colour);
  cairo_arc(state_->context.get(), place.x, place.y, 1.5, 0, 2 * std::numbers::pi);
  cairo_fill(state_->context.get());
}

// Viewers blur an image that has one pixel for each cell, and leave seams between rectangles.
void Canvas::shade(const Box& box, std::span<const double> column_edges,
                   std::span<const double> row_edges,
                   const std::function<Colour(Count, Count)>& colour_of) {
  const auto wide = static_cast<int>(std::ceil(box.width * state_->pixels));
  const auto high = static_cast<int>(std::ceil(box.height * state_->pixels));
  const Surface image(cairo_image_surface_create(CAIRO_FORMAT_RGB24, wide, high),
                      cairo_surface_destroy);
  require_drawn(cairo_surface_status(image.get()));
  const std::vector<Count> columns = cells_under(column_edges, wide);
  const std::vector<Count> rows = cells_under(row_edges, high);
  std::vector<Colour> row(wide);
  for (Count y = 0; y < high; ++y) {
    if (y == 0 || rows[y] != rows[y - 1])
      std::ranges::transform(columns, row.begin(), std::bind_front(colour_of, rows[y]));
    unsigned char* start = cairo_image_surface_get_data(image.get()) +
                           (high - 1 - y) * cairo_image_surface_get_stride(image.get());
    std::ranges::copy(row, reinterpret_cast<Colour*>(start));
  }
  cairo_surface_mark_dirty(image.get());

  cairo_t* context = state_->context.get();
  cairo_save(context);
  cairo_translate(context, box.left, box.top);
  cairo_scale(context, box.width / wide, box.height / high);
  cairo_set_source_surface(context, image.get(), 0, 0);
  cairo_pattern_set_filter(cairo_get_source(context), CAIRO_FILTER_NEAREST);
  cairo_paint(context);
  cairo_restore(context);
}

std::string Canvas::finish() {
  State& own = *state_;
  require_drawn(cairo_status(own.context.get()));
  if (own.format == Format::png)
    require_drawn(cairo_surface_write_to_png_stream(own.surface.get(), append_bytes, &own.bytes));
  cairo_surface_finish(own.surface.get());
  require_drawn(cairo_surface_status(own.surface.get()));
  return std::move(own.bytes);
}

}  // namespace pleat::picture
