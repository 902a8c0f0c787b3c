#pragma once

#include "search/inputs/schedule.hpp"

namespace pleat {

/// `files` are the parts that the spectra come from, in time order; by default, their own path.
Observation observe_spectra(std::shared_ptr<const SpectrumSource> spectra,
                            const ObserveOptions& how, std::vector<std::string> files = {});

}  // namespace pleat
