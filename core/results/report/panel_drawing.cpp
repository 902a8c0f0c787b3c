#include "results/report/panel_drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pleat::picture {
namespace {

// In points.
constexpr double kLabelSize = 8;
constexpr double kTickSize = 7;
constexpr double kTickLength = 3;
constexpr double kKeyLength = 12;

constexpr Colour kFitColour = 0xd55e00;  // which stays apart from black in grey, and for any eye
constexpr Colour kDotColour = 0x0072b2;
constexpr Colour kGapColour = 0xcfe3f3;

Pen pen_for(Curve::Style style) {
  if (style == Curve::measured) return {0, 0.5};
  return {kFitColour, 0.9, style == Curve::expected};
}

Colour grey_of(double darkness) {
  if (std::isnan(darkness)) return kGapColour;
  return 0x010101 * static_cast<Colour>(std::lround(255 * (1 - std::clamp(darkness, 0.0, 1.0))));
}

class PanelDrawer {
 public:
  PanelDrawer(Canvas& canvas, const Panel& panel, const Box& room)
      : canvas_(canvas),
        panel_(panel),
        room_(room),
        plot_{room.left + 37, room.top + 15, room.width - 37 - 8, room.height - 15 - 28} {}

  void draw(const std::string& letter) {
    if (panel_.map) draw_map(*panel_.map);
    for (const Curve& curve : panel_.curves) draw_curve(curve);
    canvas_.frame(plot_);
    draw_x_axis();
    draw_y_axis();
    canvas_.write(letter, {room_.left + 2, key_line()}, {.size = kLabelSize, .is_bold = true});
    draw_key();
  }

 private:
  [[nodiscard]] double key_line() const { return plot_.top - 5; }
  [[nodiscard]] Point place_of(double x, double y) const {
    return {plot_.left + std::clamp(panel_.x.share_at(x), 0.0, 1.0) * plot_.width,
            plot_.bottom() - std::clamp(panel_.y.share_at(y), 0.0, 1.0) * plot_.height};
  }
  void segment(Point from, Point to, const Pen& pen = {}) {
    canvas_.line(std::array{from, to}, pen);
  }

  void draw_curve(const Curve& curve) {
    std::vector<Point> points(curve.xs.size());
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = place_of(curve.xs[i], curve.ys[i]);
    if (curve.style != Curve::dots) return canvas_.line(points, pen_for(curve.style));
    for (const Point& point : points) canvas_.dot(point, kDotColour);
  }

  void draw_map(const HeatMap& map) {
    const auto shares = [](std::vector<double> edges, const Axis& axis) {
      for (double& edge : edges) edge = axis.share_at(edge);
      return edges;
    };
    const Count columns = std::ssize(map.x_edges) - 1;
    canvas_.shade(plot_, shares(map.x_edges, panel_.x), shares(map.y_edges, panel_.y),
                  [&](Count row, Count column) {
                    return grey_of((map.values[row * columns + column] - map.white) /
                                   (map.black - map.white));
                  });
  }

  double longest_label(std::span<const Tick> ticks) {
    double longest = 0;
    for (const Tick& tick : ticks)
      longest = std::max(longest, canvas_.length_of(tick.label, {kTickSize}));
    return longest;
  }

  void draw_x_axis() {
    const double closest = longest_label(round_ticks(panel_.x, 8)) + 6;
    for (const auto& [value, label] :
         round_ticks(panel_.x, plot_.width / std::max(closest, 24.0))) {
      const double x = place_of(value, panel_.y.min).x;
      const double length = label.empty() ? kTickLength / 2 : kTickLength;
      segment({x, plot_.bottom()}, {x, plot_.bottom() + length});
      const double half = canvas_.length_of(label, {kTickSize}) / 2;
      if (x + half <= room_.right())
        canvas_.write(label, {x, plot_.bottom() + 11}, {kTickSize, 0.5});
    }
    canvas_.write(panel_.x.label, {plot_.left + plot_.width / 2, plot_.bottom() + 22},
                  {kLabelSize, 0.5});
  }

  void draw_y_axis() {
    const std::vector<Tick> ticks = round_ticks(panel_.y, plot_.height / 16);
    // Long numbers are made smaller, so that they keep clear of the axis's label.
    const double room = plot_.left - room_.left - kLabelSize - kTickLength - 5;
    const double longest = longest_label(ticks);
    const double size = kTickSize * std::min(1.0, room / std::max(longest, 1.0));
    for (const auto& [value, label] : ticks) {
      const double y = place_of(panel_.x.min, value).y;
      segment({plot_.left, y}, {plot_.left - (label.empty() ? kTickLength / 2 : kTickLength), y});
      canvas_.write(label, {plot_.left - kTickLength - 1.5, y + 0.36 * size}, {size, 1});
    }
    const double x = plot_.left - kTickLength - 6 - std::clamp(longest, room / 2, room);
    canvas_.write(panel_.y.label, {x, plot_.top + plot_.height / 2},
                  {.size = kLabelSize, .anchor = 0.5, .runs_up = true});
  }

  /// Over the plot, so that it hides no data. It is laid out from the right.
  void draw_key() {
    double x = plot_.right();
    const double middle = key_line() - 0.36 * kTickSize;
    const auto word = [&](const std::string& text) {
      canvas_.write(text, {x, key_line()}, {kTickSize, 1});
      x -= canvas_.length_of(text, {kTickSize}) + 2;
    };
    const auto bar = [&](double length, Count steps, const auto& darkness_of) {
      const Box box{x - length, middle - 2.5, length, 5};
      canvas_.shade(box, even_edges(0, 1, steps), even_edges(0, 1, 1),
                    [&](Count /*row*/, Count step) { return grey_of(darkness_of(step)); });
      canvas_.frame(box);
      x -= length + 2;
    };
    for (const Curve& curve : panel_.curves) {
      if (panel_.curves.size() == 1) break;
      word(curve.name);
      if (curve.style == Curve::dots) {
        canvas_.dot({x - 2, middle}, kDotColour);
      } else {
        segment({x - kKeyLength, middle}, {x, middle}, pen_for(curve.style));
      }
      x -= (curve.style == Curve::dots ? 4 : kKeyLength) + 7;
    }
    if (!panel_.map) return;
    const HeatMap& map = *panel_.map;
    constexpr Count kShades = 64;
    word(decimal_text(map.black, 0));
    bar(2.5 * kKeyLength, kShades, [](Count step) { return step / (kShades - 1.0); });
    word("S/N  " + decimal_text(map.white, 0));
    if (std::ranges::none_of(map.values, [](double value) { return std::isnan(value); })) return;
    x -= 5;
    word("no data");
    bar(5, 1, [](Count /*step*/) { return NAN; });
  }

  Canvas& canvas_;
  const Panel& panel_;
  Box room_;
  Box plot_;
};

}  // namespace

void draw_panel(Canvas& canvas, const Panel& panel, const Box& room, const std::string& letter) {
  PanelDrawer(canvas, panel, room).draw(letter);
}

}  // namespace pleat::picture
