#pragma once

#include "residual/residual.hpp"

namespace pleat {

enum class Turns { alike, varying };

/// A source in a filterbank's residual: its pulses turn by turn, times a spectrum that may change
/// with time. Where the pulses' time or width depends on the frequency, further components follow
/// that. `series` is the one that it was found in.
Components model_in_store(const Residual& residual, Count series, const PulseTrain& train,
                          Turns turns);

}  // namespace pleat
