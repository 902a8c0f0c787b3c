#include "results/report/picture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "results/report/heading.hpp"
#include "results/report/panel_drawing.hpp"
#include "results/result_files.hpp"

namespace pleat {
namespace picture {
namespace {

// In points.
constexpr double kPageWidth = 510;  // 180 mm: a journal's two columns
constexpr double kPageMargin = 5;
constexpr double kTextWidth = kPageWidth - 2 * kPageMargin;
constexpr double kRowHeight = 155;
constexpr double kPhraseGap = 11;

struct Phrase {
  std::string text;
  Point place;
  Lettering lettering;
};

/// Lays the heading out in lines.
class Typesetter {
 public:
  /// From a new line. A phrase is never broken, but one that is longer than a line is cut short.
  void add(std::span<const std::string> texts, const Lettering& lettering) {
    double x = HUGE_VAL;
    for (const std::string& whole : texts) {
      const std::string text = fitted(whole, lettering);
      const double length = ruler_.length_of(text, lettering);
      if (x + length > kTextWidth) {
        x = 0;
        baseline_ += 1.5 * lettering.size;
      }
      phrases_.push_back({text, {kPageMargin + x, baseline_}, lettering});
      x += length + kPhraseGap;
    }
  }

  [[nodiscard]] const std::vector<Phrase>& phrases() const { return phrases_; }
  [[nodiscard]] double bottom() const { return baseline_ + kPageMargin; }

 private:
  std::string fitted(std::string text, const Lettering& lettering) {
    const double whole = ruler_.length_of(text, lettering);
    if (whole <= kTextWidth) return text;
    auto size = static_cast<std::size_t>(static_cast<double>(text.size()) * kTextWidth / whole);
    for (; size > 0; --size) {
      const bool splits_letter = (text[size] & 0xc0) == 0x80;
      if (!splits_letter && ruler_.length_of(text.substr(0, size) + "…", lettering) <= kTextWidth)
        break;
    }
    return text.substr(0, size) + "…";
  }

  Canvas ruler_{Format::png, 1, 1, 72};
  std::vector<Phrase> phrases_;
  double baseline_ = 0;
};

double dots_per_inch(const PictureStyle& style) {
  if (style.is_square) return 150;  // 1,063 pixels, which a screen can show whole
  return style.format == Format::png ? 300 : 600;
}

}  // namespace
}  // namespace picture

picture::Format picture_format(std::string_view name) {
  const auto* found = std::ranges::find(kPictureFormats, name);
  if (found == kPictureFormats.end())
    throw InputError("a picture is a png, a pdf or an svg, and not '{}'", name);
  return static_cast<picture::Format>(found - kPictureFormats.begin());
}

std::string candidate_picture(const Findings& findings, Count index, const PictureStyle& style) {
  using namespace picture;
  const Heading heading = heading_of(findings, index);
  Typesetter words;
  words.add({&heading.title, 1}, {.size = 9.5, .is_bold = true});
  words.add(heading.numbers, {.size = 8});
  words.add(heading.origins, {.size = 7});

  const std::vector<Panel> panels = panels_of(findings, findings.candidates[index]);
  const Count count = std::ssize(panels);
  const Count rows = ceil_div(count, style.is_square ? 2 : 3);
  const double top = words.bottom();
  const double height =
      style.is_square ? kPageWidth : std::ceil(top + kRowHeight * static_cast<double>(rows));
  Canvas canvas(style.format, kPageWidth, height, dots_per_inch(style));
  for (const Phrase& own : words.phrases()) canvas.write(own.text, own.place, own.lettering);

  // The panels of a row share its width, so that no place is left empty.
  for (Count row = 0; row < rows; ++row) {
    const Interval own{row * count / rows, (row + 1) * count / rows};
    const double wide = kTextWidth / static_cast<double>(own.size());
    const double high = (height - top) / static_cast<double>(rows);
    for (Count i = own.begin; i < own.end; ++i) {
      const Box room{kPageMargin + wide * static_cast<double>(i - own.begin),
                     top + high * static_cast<double>(row), wide, high};
      draw_panel(canvas, panels[i], room,
                 count > 1 ? fmt::format("({})", static_cast<char>('a' + i)) : "");
    }
  }
  return canvas.finish();
}

void add_pictures(const Findings& findings, std::span<const Count> indices,
                  const PictureStyle& style, const NumberedFiles& names, int threads,
                  FileSet& files) {
  while (!indices.empty()) {
    std::vector<std::string> pictures(std::min<std::size_t>(threads, indices.size()));
    parallel_for(std::ssize(pictures), threads, [&](Count i, int /*thread*/) {
      pictures[i] = candidate_picture(findings, indices[i], style);
    });
    for (std::size_t i = 0; i < pictures.size(); ++i)
      files.add(names.name(indices[i] + 1), pictures[i]);
    indices = indices.subspan(pictures.size());
  }
}

}  // namespace pleat
