// What the screen and the polisher share. core/plan/fourier/fourier_trials.hpp describes the
// trials.
//
// Set by the host: POSITION_BITS, from its namesake there.

// As a SpectrumRuler.
ulong position_of(ulong step, ulong oversampling, uint shift) {
  return mul_hi(step << shift, oversampling) >> (32 - POSITION_BITS) << (32 - POSITION_BITS);
}
