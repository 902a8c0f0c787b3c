#include "verify/completeness/test_bed.hpp"

#include "base/files/input_file.hpp"
#include "base/maths/medians.hpp"
#include "formats/series/samples.hpp"
#include "verify/completeness/added_points.hpp"

namespace pleat::completeness {
namespace {

constexpr std::array kDmShares{0.03, 0.3, 0.8};  // of the span that is searched
constexpr Count kAddedAtOnce = 64;               // samples
constexpr Count kNoiseStretches = 15;

void add_to_floats(const DispersedPulses& pulses, Interval spectra, std::span<float> values) {
  const Count channels = std::ssize(values) / spectra.size();
  for (Count first = spectra.begin; first < spectra.end; first += kAddedAtOnce) {
    pulses.add({first, std::min(first + kAddedAtOnce, spectra.end)},
               values.subspan((first - spectra.begin) * channels));
  }
}

/// Bytes stay bytes, so that they are flagged and mended as the recorded ones are.
class WithPulsars final : public SpectrumSource {
 public:
  WithPulsars(const SpectrumSource& source, std::vector<DispersedPulses> pulses)
      : source_(source), pulses_(std::move(pulses)) {}

  [[nodiscard]] const SpectraHeader& header() const override { return source_.header(); }

  void read(Interval spectra, std::span<std::byte> out) const override {
    source_.read(spectra, out);
    const auto size = static_cast<std::size_t>(spectra.size() * header().channels());
    const Bounds<int> open{header().bits >= 8 ? 1 : 0, 254};
    for (const DispersedPulses& own : pulses_) {
      if (header().encoding == Encoding::bytes) {
        own.add(spectra, {reinterpret_cast<std::uint8_t*>(out.data()), size}, open);
      } else if (size > 0) {
        add_to_floats(own, spectra, {reinterpret_cast<float*>(out.data()), size});
      }
    }
  }

 private:
  const SpectrumSource& source_;
  std::vector<DispersedPulses> pulses_;
};

}  // namespace

TestBed::TestBed(const Observation& observation) : observation_(observation) {
  std::vector<const SeriesHeader*> by_dm;
  for (const std::optional<SeriesHeader>& header : observation.inputs) {
    if (header) by_dm.push_back(&*header);
  }
  const auto dm_of = [](const SeriesHeader* own) { return own->dm.value_or(0); };
  std::ranges::stable_sort(by_dm, {}, dm_of);
  const SpectrumSource* spectra = observation.spectra.get();
  for (const double share : kDmShares) {
    const double dm = std::lerp(dm_of(by_dm.front()), dm_of(by_dm.back()), share);
    const SeriesHeader* nearest = std::ranges::min(
        by_dm, {}, [&](const SeriesHeader* own) { return std::abs(dm_of(own) - dm); });
    if (!dms_.empty() && dms_.back() == dm_of(nearest)) continue;
    dms_.push_back(dm_of(nearest));
    if (spectra == nullptr) load_series(*nearest);
  }
  if (spectra == nullptr) {
    header_ = {.observation = series_.front().header, .frequencies = {1}};
    return;
  }
  header_ = spectra->header();
  noise_ = measure_channel_noise(*spectra);
}

void TestBed::load_series(const SeriesHeader& header) {
  if (header.is_points()) {
    if (header.inverted && header.sampling.are_events)
      throw InputError("{}: dips cannot be added to a list of events", header.path);
    return series_.push_back({header});
  }
  require_room(header.path, static_cast<double>(bytes_of<float>(8 * header.shape.samples)),
               "adding pulsars to it");
  Series& own = series_.emplace_back(Series{header, std::vector<float>(header.shape.samples)});
  own.offset = -read_samples(header, own.samples).zero;
  own.header.inverted = false;  // that is done
  std::vector<double> sigmas;
  const Count length = std::max<Count>(header.shape.samples / kNoiseStretches, 2);
  for (Count first = 0; first + length <= header.shape.samples; first += length) {
    if (const double sigma = white_sigma(std::span(own.samples).subspan(first, length)); sigma > 0)
      sigmas.push_back(sigma);
  }
  if (sigmas.empty()) throw InputError("{}: has no noise for an S/N to refer to", header.path);
  own.noise = static_cast<float>(median_of(std::move(sigmas)));
}

const TestBed::Series& TestBed::series_at(double dm) const {
  return series_[std::ranges::find(dms_, dm) - dms_.begin()];
}

DispersedPulses TestBed::pulses_of(DispersedPulsar pulsar) const {
  if (is_channelised()) {
    const auto nearest = std::ranges::min_element(observation_.inputs, {}, [&](const auto& own) {
      return std::abs(own.value().dm.value() - pulsar.dm);
    });
    SpectraHeader own = header_;
    own.observation.delays = nearest->value().delays;
    return {own, pulsar, noise_};
  }
  const Series& series = series_at(std::exchange(pulsar.dm, 0));
  SpectraHeader own{.observation = series.header, .frequencies = {1}};
  own.observation.band = {1, 1};
  return {own, pulsar, {&series.noise, 1}};
}

Inputs TestBed::with(std::span<const DispersedPulsar> pulsars,
                     std::vector<DispersedPulses> pulses) const {
  if (is_channelised()) {
    return std::shared_ptr<const SpectrumSource>(
        std::make_shared<WithPulsars>(*observation_.spectra, std::move(pulses)));
  }
  std::vector<SeriesHeader> headers;
  for (const Series& series : series_) {
    if (series.header.is_points()) {
      std::vector<DispersedPulsar> own;
      std::ranges::copy_if(pulsars, std::back_inserter(own), [&](const DispersedPulsar& pulsar) {
        return &series_at(pulsar.dm) == &series;
      });
      headers.emplace_back(series.header).points =
          std::make_shared<Points>(with_pulsars(series.header, own));
      continue;
    }
    auto samples = std::make_shared<std::vector<float>>(series.samples);
    for (std::size_t i = 0; i < pulsars.size(); ++i) {
      if (&series_at(pulsars[i].dm) == &series)
        add_to_floats(pulses[i], {0, std::ssize(*samples)}, *samples);
    }
    SeriesHeader& header = headers.emplace_back(series.header);
    header.load = [samples, offset = series.offset](std::span<float> room) {
      std::ranges::copy(*samples, room.begin());
      return offset;
    };
  }
  return headers;
}

}  // namespace pleat::completeness
