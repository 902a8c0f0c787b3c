#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/numbers.hpp"

// A page to draw on, in any format. Lengths are in points of 1/72 inch, from the top left corner.
namespace pleat::picture {

/// In the order of kPictureFormats.
enum class Format { png, pdf, svg };

/// 0xRRGGBB.
using Colour = std::uint32_t;

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

struct Pen {
  Colour colour = 0;
  double width = 0.6;
  bool is_dashed = false;
};

struct Lettering {
  double size = 8;
  double anchor = 0;  // the share of the text's length that lies before its place
  bool is_bold = false;
  bool runs_up = false;
};

class Canvas {
 public:
  /// `dpi` is the resolution of a PNG, and of the shaded boxes in the other formats.
  Canvas(Format format, double width, double height, double dpi);
  ~Canvas();
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;

  /// The text must be UTF-8.
  [[nodiscard]] double length_of(const std::string& text, const Lettering& lettering);
  /// `place` is on the baseline.
  void write(const std::string& text, Point place, const Lettering& lettering);
  /// It has a gap wherever a point is not finite.
  void line(std::span<const Point> points, const Pen& pen);
  void frame(const Box& box);
  void dot(Point place, Colour colour);
  /// Fills the box with cells that have sharp edges at any zoom. The edges are rising shares of its
  /// width and height, from the bottom left corner.
  void shade(const Box& box, std::span<const double> column_edges,
             std::span<const double> row_edges,
             const std::function<Colour(Count row, Count column)>& colour_of);

  /// The bytes of the file. Nothing can be drawn afterwards.
  [[nodiscard]] std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pleat::picture
