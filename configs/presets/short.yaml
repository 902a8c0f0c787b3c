# Down to 18 ms, for 64 us samples.
ranges:
  - {period: [0.018, 1], bins: [180, 256]}
