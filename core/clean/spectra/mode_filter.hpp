#pragma once

#include "clean/spectra/row_set.hpp"

namespace pleat {

/// The series of some modes, with their white noise of variance 1, turned down to just that:
/// impulses are blanked, and each frequency is whitened in the directions where it is red. Narrow
/// lines, such as a pulsar's harmonics, do not count as noise. The first is that of the flat shape,
/// which the sum over the band has. It loses only the impulses that show in it, or that come when a
/// transmitter is known to be `sending`.
RowSet quieten_modes(RowSet series, int threads, const std::vector<Interval>& sending = {});

}  // namespace pleat
