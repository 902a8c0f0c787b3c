"""Filterbanks of pulsars whose widths, spectra, flux densities and arrival times are known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from injections import Noise, Samples, sigproc_header

DISPERSION = 1 / 2.41e-4  # s MHz^2 cm^3 / pc
SEFD = 30.0  # Jy
PHASES = 1 << 13
POSITION = (270.0, -20.0)  # degrees


@dataclass(frozen=True)
class Recorder:
    """At Parkes."""

    channels: int = 64
    top: float = 1500.0  # MHz
    bandwidth: float = 400.0
    samples: int = 1 << 15
    tsamp: float = 1e-3  # seconds
    mjd: float = 59000.3
    red_knee: float = 0  # Hz, of the noise in the band's sum

    @property
    def frequencies(self) -> Samples:
        return self.top - np.arange(self.channels, dtype=float) * self.bandwidth / self.channels

    @property
    def radiometer_noise(self) -> float:
        """Of a sample, in mJy."""
        return float(1e3 * SEFD / np.sqrt(2e6 * self.bandwidth / self.channels * self.tsamp))

    def noise(self, rng: np.random.Generator) -> Samples:
        white = rng.standard_normal((self.samples, self.channels))
        if not self.red_knee:
            return white
        common = Noise(self.samples, self.tsamp, self.red_knee).draw(rng) / np.sqrt(self.channels)
        return np.asarray(white + (common - white.mean(axis=1))[:, None])

    def write(self, path: Path, data: Samples) -> Path:
        header = sigproc_header(
            source_name="Paper",
            telescope_id=4,
            data_type=1,
            nifs=1,
            nbits=32,
            nchans=self.channels,
            fch1=self.top,
            foff=-self.bandwidth / self.channels,
            tstart=self.mjd,
            tsamp=self.tsamp,
            src_raj=POSITION[0] / 15 * 1e4,
            src_dej=POSITION[1] * 1e4,
        )
        path.write_bytes(header + (100 + data).astype("<f4").tobytes())
        return path


@dataclass(frozen=True)
class RadioPulsar:
    period: float = 0.31  # seconds
    dm: float = 60.0
    # Each Gaussian's phase and width at half maximum, in turns, and its area.
    parts: tuple[tuple[float, float, float], ...] = ((0.3, 0.04, 1.0),)
    scatter_time: float = 0  # seconds, in the middle of the band
    tail_index: float = -4
    index: float = 0
    flux: float = 1  # mJy, over the band
    scintles: tuple[float, ...] = (1.0,)  # factors, for equal parts of the band

    def profiles(self, recorder: Recorder) -> Samples:
        """Return each channel's, in mJy, at PHASES phases from 0."""
        ratios = recorder.frequencies / recorder.frequencies.mean()
        harmonics = np.arange(PHASES // 2 + 1)
        shape = sum(
            area
            * np.exp(
                -2j * np.pi * harmonics * phase - (np.pi * harmonics * width) ** 2 / np.log(16)
            )
            for phase, width, area in self.parts
        ) / sum(area for _, _, area in self.parts)
        tails = self.scatter_time / self.period * ratios[:, None] ** self.tail_index
        spectrum = ratios**self.index * np.repeat(self.scintles, len(ratios) // len(self.scintles))
        profiles = np.fft.irfft(shape / (1 + 2j * np.pi * harmonics * tails)) * PHASES
        return np.asarray(profiles * (self.flux * spectrum / spectrum.mean())[:, None])

    def width(self, recorder: Recorder, share: float) -> float:
        """Return the seconds between the outermost points at a share of the peak's height."""
        profile = self.profiles(recorder).sum(axis=0)
        profile = np.roll(profile - profile.min(), -profile.argmin())
        return (
            float(np.ptp(np.flatnonzero(profile > share * profile.max())) + 1)
            / PHASES
            * self.period
        )

    def peak(self, recorder: Recorder) -> float:
        """Return its phase, in turns."""
        return float(self.profiles(recorder).sum(axis=0).argmax()) / PHASES

    def at_snr(self, recorder: Recorder, snr: float) -> "RadioPulsar":
        """Return it with the flux that gives the band's sum this S/N in white noise."""
        profile = self.profiles(recorder).sum(axis=0) / recorder.radiometer_noise
        now = profile.std() * np.sqrt(recorder.samples / recorder.channels)
        return replace(self, flux=self.flux * snr / float(now))

    def signal(
        self, recorder: Recorder, turns_at: Callable[[Samples, float], Samples] | None = None
    ) -> Samples:
        """Return each sample's mean, over its noise. `turns_at` takes seconds and MHz."""
        edges: Samples = np.arange(recorder.samples + 1, dtype=float) * recorder.tsamp
        grid = (np.arange(PHASES + 1) + 0.5) / PHASES
        columns = []
        for frequency, profile in zip(recorder.frequencies, self.profiles(recorder), strict=True):
            delay = DISPERSION * self.dm * (frequency**-2 - recorder.top**-2)
            turns = turns_at(edges, frequency) if turns_at else (edges - delay) / self.period
            integral = np.cumsum([0, *np.roll(profile, -1)]) / PHASES
            whole = np.floor(turns - grid[0])
            sums = whole * integral[-1] + np.interp(turns - whole, grid, integral)
            columns.append(np.diff(sums) / np.diff(turns))
        return np.asarray(np.transpose(columns) / recorder.radiometer_noise)
