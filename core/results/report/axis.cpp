#include "results/report/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace pleat::picture {

Axis axis_from_zero(std::string label, std::span<const double> values) {
  Bounds<double> held;
  for (const double value : values) {
    if (std::isfinite(value)) held = {std::min(held.min, value), std::max(held.max, value)};
  }
  const double spare = 0.06 * std::max(held.max - held.min, 1.0);
  return {std::move(label), held.min < 0 ? held.min - spare : 0, held.max + spare};
}

std::vector<double> edges_around(std::span<const double> centres) {
  if (centres.size() == 1) return {centres[0] - 0.5, centres[0] + 0.5};
  std::vector<double> edges{1.5 * centres[0] - 0.5 * centres[1]};
  for (std::size_t i = 1; i < centres.size(); ++i)
    edges.push_back((centres[i - 1] + centres[i]) / 2);
  edges.push_back(2 * centres.back() - edges.back());
  return edges;
}

std::vector<double> even_edges(double first, double last, Count cells) {
  std::vector<double> edges(cells + 1);
  for (Count i = 0; i <= cells; ++i)
    edges[i] = std::lerp(first, last, static_cast<double>(i) / static_cast<double>(cells));
  return edges;
}

std::vector<Tick> round_ticks(const Axis& axis, double parts) {
  constexpr double kSlack = 1e-6;  // of a step, so that rounding loses no tick at an end
  const double least = std::max((axis.max - axis.min) / parts, axis.counts ? 1.0 : 0.0);
  if (!std::isnormal(least) || least < 1e-12 * std::abs(axis.max)) return {};
  const double power = std::pow(10, std::floor(std::log10(least)));
  const double wanted = least / power - kSlack;
  const double digit = wanted <= 1 ? 1 : wanted <= 2 ? 2 : wanted <= 5 ? 5 : 10;
  const double step = digit * power;
  const Count minors = axis.counts && step < 5 ? std::llround(step) : digit == 2 ? 4 : 5;
  const double fine = step / static_cast<double>(minors);

  std::vector<Tick> ticks;
  const auto last = static_cast<Count>(std::floor(axis.max / fine + kSlack));
  for (auto i = static_cast<Count>(std::ceil(axis.min / fine - kSlack)); i <= last; ++i) {
    const double value = static_cast<double>(i) * fine;
    ticks.push_back({value, i % minors == 0 ? decimal_text(value, decimals_for(step, 1)) : ""});
  }
  return ticks;
}

std::string decimal_text(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  // Adding 0 turns -0 into 0.
  const double shown = std::round(value * scale) / scale + 0.0;
  return replace_all(std::abs(shown) < 1e15 ? fmt::format("{:.{}f}", shown, std::max(decimals, 0))
                                            : fmt::format("{:.3g}", shown),
                     "-", "−");
}

int decimals_for(double size, int digits) {
  if (!std::isnormal(size)) return 0;
  // Once rounded, 0.996 has its two digits in 1.0.
  const double rounded = std::abs(size) / (1 - 0.5 * std::pow(10, -digits));
  return std::clamp(digits - 1 - static_cast<int>(std::floor(std::log10(rounded))), -15, 15);
}

std::string_view unit_symbol(const TimeUnit& unit) {
  return unit.symbol == "us" ? "µs" : unit.symbol == "day" ? "d" : unit.symbol;
}

}  // namespace pleat::picture
