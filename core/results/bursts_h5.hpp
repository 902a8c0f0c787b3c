#pragma once

#include "base/files/hdf5_access.hpp"
#include "model/findings.hpp"

// The bursts' part of results.h5. Results of a search without bursts have none of it.
namespace pleat::results {

void write_bursts(const H5::H5File& file, const Findings& findings);

/// Without their views. The findings must have their kind.
void read_bursts(const H5::H5File& file, Findings& findings);

/// Leaves it empty if the burst of that rank has none.
void read_view(const H5::H5File& file, Count rank, BurstView& view);

}  // namespace pleat::results
