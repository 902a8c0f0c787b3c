#include "plan/store_layout.hpp"

#include <algorithm>
#include <cmath>

#include "timing/dispersion.hpp"

namespace pleat {

StoreLayout::StoreLayout(const SpectraHeader& header, const Cleaning& cleaning, Count decimation)
    : shape_{header.observation.shape.samples / decimation,
             header.observation.shape.tsamp * static_cast<double>(decimation)} {
  for (const Count channel : channels_by_row(header)) {
    frequencies_.push_back(header.frequencies[channel]);
    live_.push_back(cleaning.gains[channel] != 0);
  }
}

double StoreLayout::lag(Count row) const {
  return delay_per_dm(frequencies_[row], frequencies_.front());
}

Count StoreLayout::delay(Count row, double dm) const {
  return std::llround(lag(row) / shape_.tsamp * dm);
}

std::vector<std::int32_t> StoreLayout::delays(double dm) const {
  std::vector<std::int32_t> all(rows());
  for (Count row = 0; row < rows(); ++row) all[row] = static_cast<std::int32_t>(delay(row, dm));
  return all;
}

std::vector<double> StoreLayout::live_rows(Count subbands) const {
  std::vector<double> counts(subbands);
  for (Count row = 0; row < rows(); ++row) counts[subband_of(row, subbands)] += is_live(row);
  return counts;
}

std::vector<ComponentPlace> StoreLayout::places(const Components& model, Count origin) const {
  std::vector<ComponentPlace> all;
  for (Count row = 0; row < rows(); ++row) {
    for (const Component& own : model) {
      all.push_back({origin + (own.lead << own.coadd_bits) - delay(row, own.dm),
                     is_live(row) ? subband_of(row, own.subbands) : -1});
    }
  }
  return all;
}

SubbandSums StoreLayout::sums(double dm, Count subbands, Count coadd_bits) const {
  return {dm, std::min(subbands, rows()), coadd_bits,
          std::max<Count>(0, shape_.samples - delay(rows() - 1, dm)) >> coadd_bits};
}

}  // namespace pleat
