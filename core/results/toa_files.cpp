#include "results/toa_files.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace pleat {
namespace {

/// One word, which no timing program takes for a command or a comment.
std::string toa_name(const SeriesHeader& header) {
  std::string name = std::filesystem::path(header.path).filename().string().substr(0, 80);
  std::ranges::replace_if(
      name, [](unsigned char own) { return std::isalnum(own) == 0 && own != '.' && own != '-'; },
      '_');
  return "./" + name;
}

}  // namespace

std::string mjd_text(double mjd, double seconds) {
  constexpr Count kTicks = 10'000'000'000'000;  // in a day
  const double day = std::floor(mjd + seconds / kSecondsInDay) - 1;
  const Count ticks = std::llround((mjd - day + seconds / kSecondsInDay) * kTicks);
  return fmt::format("{}.{:013}", std::llround(day) + ticks / kTicks, ticks % kTicks);
}

std::string tim_text(const SeriesHeader& header, const Refinement& refined) {
  std::string text = "FORMAT 1\nMODE 1\n";
  for (const Toa& toa : refined.toas) {
    text += fmt::format("{}{} {:.6f} {} {:.3f} {} -snr {:.1f}\n", toa.is_shown ? "" : "C ",
                        toa_name(header), toa.frequency, mjd_text(header.mjd.value(), toa.time),
                        std::max(1e6 * toa.error, 1e-3), refined.toa_site, toa.snr);
  }
  return text;
}

std::string template_text(const Refinement& refined) {
  std::string text = "# bin height\n";
  for (Count bin = 0; const double value : refined.standard)
    text += fmt::format("{} {}\n", bin++, value);
  return text;
}

}  // namespace pleat
