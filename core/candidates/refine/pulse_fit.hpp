#pragma once

#include <memory>
#include <optional>

#include "model/candidate.hpp"
#include "model/settings.hpp"
#include "pulses/cube.hpp"
#include "timing/motion_axes.hpp"

namespace pleat::refine {

class KeptFold;

struct FitOptions {
  Freedom freedom = Freedom::none;
  bool is_fixed = false;       // only the template's phase and width are chosen
  bool width_unknown = false;  // so that the guess is only the narrowest to be tried
  double reach = 0;            // turns by which period, DM and motion are first scanned each way
  Count subints = 0;           // the most rows of the time-phase plane
  Count subbands = 1024;       // likewise, of the frequency-phase plane
  std::span<const Bounds<double>> lines;  // Hz; filtered out of the data
  bool is_rich = false;                   // the template may have several Gaussians, and a tail
  bool is_shown = false;                  // S/N is then traced against period and DM
  const ToaRequest* toas = nullptr;       // with its standard
};

struct PulseFit {
  Refinement refinement;                 // without its false-alarm chance
  double sigma = 0;                      // its significance in one trial, as a Gaussian deviate
  Peak unrefined;                        // the best boxcar at the values that were folded at
  float boxcar_snr = 0;                  // that of the best at the fitted values
  Count pulses_in_profile = 1;           // evenly spaced ones, that it may have
  bool is_patchy = false;                // most of the band shows no signal
  std::shared_ptr<const KeptFold> kept;  // if it is shown
};

/// Fits the period, the template and, where there are several sub-bands, the DM. Nothing comes of
/// a cube in which the noise cannot be measured. The cube's sums are used up.
std::optional<PulseFit> fit_pulse(Cube& cube, const FitOptions& options);

}  // namespace pleat::refine
