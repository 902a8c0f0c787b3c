#include "io/candidates_csv.hpp"

#include <fmt/core.h>

namespace pleat {

std::string csv_path(std::string path) {
  if (path.find_first_of("=+-@ \t\r\n") == 0) path.insert(0, "./");
  if (path.find_first_of(",;\t\"\r\n") == std::string::npos) return path;
  std::string quoted = "\"";
  for (const char letter : path) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string candidates_csv(const Findings& findings) {
  std::string text = "rank,period,freq,dm,accel,snr,width,ducy,phase,harmonic_of,flags,file,bins\n";
  Count rank = 0;
  for (const Candidate& candidate : findings.candidates) {
    const Peak& peak = candidate.peak;
    const SeriesHeader& header = findings.header(candidate.series);
    text += fmt::format("{},{:.12g},{:.12g},{},0,{:.3f},{},{:.6g},{:.6g},,,{},{}\n", ++rank,
                        peak.period, 1 / peak.period, header.dm.value_or(0), peak.snr, peak.width,
                        peak.duty_cycle(), peak.phase(), csv_path(header.path), peak.bins);
  }
  return text;
}

}  // namespace pleat
