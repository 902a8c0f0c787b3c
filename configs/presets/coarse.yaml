# For samples of about 1.3 ms, as in the GHRSS survey.
ranges:
  - {period: [0.1, 0.5], bins: [75, 170]}
  - {period: [0.5, 10], bins: [380, 420]}
  - {period: [10, 100], bins: [960, 1040]}
