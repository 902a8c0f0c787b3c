#include "survey/stack/aliases.hpp"

#include "base/maths/likelihood.hpp"
#include "candidates/point_sources.hpp"

namespace pleat::stack {

void flag_aliases(std::span<Candidate> candidates, std::span<const Epoch> epochs,
                  const PeriodIn& period_in) {
  std::vector<Candidate*> open;
  for (Candidate& own : candidates) {
    if (own.refined && !own.is_flagged()) open.push_back(&own);
  }
  while (open.size() > 1) {
    std::vector<double> before(open.size());
    std::vector<double> after(open.size());
    for (const Epoch& epoch : epochs) {
      if (!epoch.header().is_points()) continue;
      const PointSeries series(epoch.observation, epoch.observation.groups.front().series.front());
      const points::Fitter fitter(series.data(), {series.hunt().freedom.sign, false});
      std::vector<points::Template> fits;
      fits.reserve(open.size());
      for (const Candidate* own : open)
        fits.push_back(fitter.rough({1 / period_in(epoch, *own), {}, own->peak.bins}));
      const points::Data rest = series.data()->without(fitter.full(fits.front()));
      for (std::size_t i = 0; i < fits.size(); ++i) {
        before[i] += fits[i].gain;
        rest->fit(fits[i]);
        after[i] += fits[i].gain;
      }
    }
    Candidate& source = *open.front();
    for (std::size_t i = open.size() - 1; i > 0; --i) {
      if (!(after[i] < before[i] / 2)) continue;
      open[i]->verdict = open[i]->verdict.with(Reason::alias);
      if (const double lead = gain_of(source.peak.snr) - gain_of(open[i]->peak.snr);
          !is_shown(lead)) {
        source.refined.value().rival_period = open[i]->peak.period;
        source.refined.value().rival_odds = std::exp(lead);
      }
    }
    std::erase_if(open, [&](const Candidate* own) { return own == &source || own->is_flagged(); });
  }
}

}  // namespace pleat::stack
