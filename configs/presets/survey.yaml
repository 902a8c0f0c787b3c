# A full search of a survey beam, for 64 us samples and about nine minutes of data.
ranges:
  - {period: [0.2, 0.5], bins: [240, 260]}
  - {period: [0.5, 2], bins: [480, 520]}
  - {period: [2, 120], bins: [960, 1040]}
