"""Seeded 8-bit SIGPROC filterbanks that are as untidy as a telescope's, and what is in them.

    beam = Beam("uhf", "tiny", seed=3)
    beam.write(path)    # search it with beam.flags, and look for beam.faint and beam.bright

Until they are digitised, samples are in standard deviations of one channel's white noise.
Times are in seconds, radio frequencies in MHz, and DMs in pc/cm^3.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from injections import sigproc_header

Array = NDArray[np.float64]
Rng = np.random.Generator

DISPERSION = 1 / 2.41e-4  # seconds of delay at 1 MHz and DM 1
FWHM_IN_SIGMAS = 2.3548
FAINT_SNR = 13.0
BRIGHT_SNR = 300.0
BASELINE = 9.0  # the mean power, so that digitising clips no white noise
BLOCK_VALUES = 2**21  # made at a time by each thread; changing it changes the noise
PROFILE_POINTS = 2048


class Layout(NamedTuple):
    """The shape of a beam, and the flags of a search that covers its pulsars."""

    spectra: int
    tsamp: float
    channels: int
    edges: tuple[float, float]  # outer edges of the first and last channels
    faint_count: int
    flags: str

    @property
    def duration(self) -> float:
        return self.spectra * self.tsamp

    @property
    def foff(self) -> float:
        return (self.edges[1] - self.edges[0]) / self.channels

    @property
    def freqs(self) -> Array:
        return self.edges[0] + self.foff * (np.arange(self.channels, dtype=np.float64) + 0.5)

    @property
    def position(self) -> Array:
        """Each channel's place in the band, from 0 at the bottom to 1 at the top."""
        return (self.freqs - min(self.edges)) / abs(self.edges[1] - self.edges[0])

    @property
    def times(self) -> Array:
        return self.tsamp * np.arange(self.spectra, dtype=np.float64)

    @property
    def delays(self) -> Array:
        """Each channel's lag behind the top one, at DM 1."""
        lags = DISPERSION / self.freqs**2
        return lags - float(lags.min())

    @property
    def flux_unit(self) -> float:
        """The noise of 1 MHz in 1 ms. Power in this unit is equally bright at every size."""
        return float(np.sqrt(abs(self.foff) * self.tsamp / 1e-3))


LBAND = (1582.0, 1182.0)
UHF = (550.0, 850.0)
LAYOUTS = {
    "lband": {
        "tiny": Layout(2**16, 1.024e-3, 64, LBAND, 3, "--dm 0:800:16 --period 0.25:4.5"),
        "small": Layout(2**18, 1.024e-3, 128, LBAND, 8, "--dm 0:800:8 --period 0.25:17"),
        "full": Layout(2**23, 64e-6, 1024, LBAND, 8, "-c survey --dm 0:999:1"),
    },
    "uhf": {
        "tiny": Layout(2**16, 1.31072e-3, 64, UHF, 3, "--dm 0:220:4 --period 0.3:5.5"),
        "small": Layout(220_000, 1.31072e-3, 96, UHF, 6, "--dm 0:220:2 --period 0.3:19"),
        "full": Layout(3_500_000, 163.84e-6, 1536, UHF, 6, "-c survey --dm 0:220:0.25"),
    },
}


class Pulsar(NamedTuple):
    """The truth about one pulsar.

    `snr` is what a filter matched to each channel's average profile gets in the white noise alone.
    No allowance is made for interference, so some pulsars of an untidy beam may be out of reach.
    """

    period: float
    dm: float
    width: float  # FWHM of the dedispersed profile, with its smearing and scattering
    snr: float


class Block(NamedTuple):
    """Consecutive spectra, which sources change in place."""

    rows: slice
    times: Array
    power: NDArray[np.float32]  # [time, channel]
    rng: Rng


Source = Callable[[Block], None]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def bell(offsets: Array, fwhm: float) -> Array:
    return np.exp(-0.5 * (offsets * FWHM_IN_SIGMAS / fwhm) ** 2)


def wander(rng: Rng, times: Array, timescale: float) -> Array:
    """Return a smooth random curve of unit variance."""
    tones = 16
    knots = np.arange(0, times[-1] + timescale, timescale / 32)
    turns = np.outer(knots, rng.normal(0, 0.5 / timescale, tones)) + rng.random(tones)
    curve: Array = np.sqrt(2 / tones) * np.cos(2 * np.pi * turns).sum(axis=1)
    return np.asarray(np.interp(times, knots, curve), np.float64)


def switch(rng: Rng, duration: float, on: float, off: float) -> Callable[[Array], Array]:
    """Return a function of time that is 1 or 0, in runs whose mean lengths are `on` and `off`."""
    pairs = int(4 * duration / (on + off)) + 16
    flips = np.cumsum(rng.exponential([off, on], (pairs, 2)))
    flips -= rng.uniform(0, 2 * (on + off))
    return lambda times: (np.searchsorted(flips, times) % 2).astype(np.float64)


# Pulsars


class Shape(NamedTuple):
    """A Gaussian pulse on its way to the telescope. Values are those at the middle of the band."""

    period: float
    dm: float
    fwhm: float
    spectral_index: float
    scattering: float = 0

    def broadening(self, layout: Layout) -> tuple[Array, Array]:
        """Return each channel's dispersion smearing and scattering time."""
        freqs = layout.freqs
        smearing = 2 * DISPERSION * self.dm * abs(layout.foff) / freqs**3
        return smearing, self.scattering * (freqs / freqs.mean()) ** -4

    def transform(self, layout: Layout, hertz: Array) -> NDArray[np.complex128]:
        """Return the Fourier transform of one sampled pulse, as [channel, frequency]."""
        smearing, tail = self.broadening(layout)
        flux = (layout.freqs / layout.freqs.mean()) ** self.spectral_index
        pulse = np.exp(-2 * (np.pi * hertz * self.fwhm / FWHM_IN_SIGMAS) ** 2)
        boxcars = np.sinc(hertz * layout.tsamp) * np.sinc(np.outer(smearing, hertz))
        scattered = np.outer(flux, pulse) * boxcars / (1 + 2j * np.pi * np.outer(tail, hertz))
        return np.asarray(scattered, np.complex128)


class PulseTrain:
    """A pulsar as a source. Its pulses vary in height; an erratic one's vary in other ways too."""

    def __init__(
        self, layout: Layout, rng: Rng, shape: Shape, snr: float, erratic: bool = False
    ) -> None:
        self.tsamp = layout.tsamp
        smearing, tail = shape.broadening(layout)
        lead = 1.6 * shape.fwhm + smearing.max() / 2 + layout.tsamp
        self.span = float(2 * lead + 7 * tail.max())  # holds all but 0.1% of a pulse
        self.lags = shape.dm * layout.delays - lead  # from a pulse to the start of its span

        # Pulses from before the start are still sweeping through the lower channels.
        first = -self.lags.max() - self.span - rng.uniform(1, 2) * shape.period
        self.epochs = np.arange(first, layout.duration + lead, shape.period)
        self.gains = rng.lognormal(0, 0.45, (len(self.epochs), 1))  # [turn, channel]
        jitter = 0.0
        if erratic:
            jitter = 0.3 * shape.fwhm
            on = switch(rng, layout.duration, on=9 * shape.period, off=6 * shape.period)
            self.gains *= on(self.epochs)[:, None]
            self.gains = self.gains * scintillation(layout, rng, self.epochs)
            self.epochs += rng.normal(0, jitter, len(self.epochs))

        # Parseval's theorem, without the mean, which a search cannot tell from the baseline.
        hertz = np.arange(1, 2 * shape.period / shape.fwhm) / shape.period
        seen = (self.epochs >= 0) & (self.epochs < layout.duration)
        mean_gains = self.gains[seen].sum(axis=0)[:, None] / layout.duration
        blur = np.exp(-2 * (np.pi * hertz * jitter) ** 2)
        harmonics = shape.transform(layout, hertz) * blur * mean_gains
        scale = snr / np.sqrt(2 * layout.spectra * np.sum(np.abs(harmonics) ** 2))

        step = self.span / PROFILE_POINTS
        hertz = np.fft.rfftfreq(PROFILE_POINTS, step).astype(np.float64)
        shifted = shape.transform(layout, hertz) * np.exp(-2j * np.pi * hertz * lead)
        self.profiles = (np.fft.irfft(shifted) * scale / step).astype(np.float32)
        total = self.profiles.sum(axis=0)
        width = step * int(np.count_nonzero(total > total.max() / 2))
        self.truth = Pulsar(shape.period, shape.dm, width, snr)

    def __call__(self, block: Block) -> None:
        rows, channels = block.power.shape
        begin, end = block.times[0], block.times[-1]
        near = (self.epochs + self.lags.min() <= end) & (
            self.epochs + self.lags.max() + self.span >= begin
        )
        length = self.span / self.tsamp
        window = np.arange(min(int(length) + 1, rows))[:, None]
        for turn in np.flatnonzero(near):
            starts = (self.epochs[turn] + self.lags - begin) / self.tsamp
            lit = np.flatnonzero((starts < rows) & (starts + length > 0))
            # The window slides to stay inside the block, so some of it may miss the pulse.
            row = np.ceil(starts[lit]).clip(0, rows - len(window)).astype(np.intp) + window
            point = np.rint((row - starts[lit]) * (PROFILE_POINTS / length)).astype(np.intp)
            inside = (point >= 0) & (point < PROFILE_POINTS)
            gains = np.broadcast_to(self.gains[turn], channels)[lit].astype(np.float32)
            block.power[row, lit] += self.profiles[lit, point * inside] * inside * gains


def scintillation(layout: Layout, rng: Rng, times: Array) -> Array:
    """Return gains as [time, channel]: the interference of many rays, with a mean of about 1."""
    rays = 64
    timescale, bandwidth = rng.uniform(30, 90), rng.uniform(10, 30)  # of a scintle
    in_time = np.outer(times, rng.normal(0, 1 / timescale, rays)) + rng.uniform(0, 2 * np.pi, rays)
    in_freq = np.outer(rng.exponential(1 / bandwidth, rays), layout.freqs)
    field = np.exp(1j * in_time) @ np.exp(1j * in_freq)
    return np.asarray(np.abs(field) ** 2 / rays, np.float64)


def lband_pulsar(layout: Layout, rng: Rng, bright: bool) -> PulseTrain:
    period = log_uniform(rng, 0.255, 2.5 if bright else layout.duration / 16)
    # Slow pulsars have smaller duty cycles. The floor keeps pulses wider than a DM step smears.
    fwhm = max(0.006, log_uniform(rng, 0.012, 0.045) * period**0.6)
    shape = Shape(period, rng.uniform(30, 700), fwhm, rng.uniform(-1.6, 0))
    return PulseTrain(layout, rng, shape, BRIGHT_SNR if bright else FAINT_SNR)


def uhf_pulsar(layout: Layout, rng: Rng, bright: bool) -> PulseTrain:
    period = log_uniform(rng, 0.35, 1.5 if bright else layout.duration / 16)
    dm = log_uniform(rng, 15, 200)
    fwhm = max(0.009, log_uniform(rng, 0.015, 0.04) * period**0.7)
    scattering = min(log_uniform(rng, 0.003, 0.015) * (dm / 100) ** 2, 0.04 * period)
    shape = Shape(period, dm, fwhm, rng.uniform(-3, -1.8), scattering)
    return PulseTrain(layout, rng, shape, BRIGHT_SNR if bright else FAINT_SNR, erratic=bright)


# Interference


def undispersed(series: Array, spectrum: Array) -> Source:
    """Return a source that adds the same series to every channel, weighted by a spectrum.

    The series is in standard deviations of the white noise that is left once the channels are
    summed with those weights. Its norm is thus its ideal S/N.
    """
    heights = series.astype(np.float32)
    weights = (spectrum / np.linalg.norm(spectrum)).astype(np.float32)

    def add(block: Block) -> None:
        own = heights[block.rows]
        if own.any():
            block.power[:] += own[:, None] * weights

    return add


def with_snr(series: Array, snr: float) -> Array:
    return series * (snr / float(np.linalg.norm(series)))


def red_noise(layout: Layout, rng: Rng, knee: float, slope: float) -> Array:
    """Return noise whose power is (knee / f)^slope times the white noise's, with f in Hz."""
    length = 2 * layout.spectra  # half is dropped, or the two ends would match
    spectrum = np.fft.rfft(rng.standard_normal(length))
    spectrum[0] = 0
    spectrum[1:] *= (knee / np.fft.rfftfreq(length, layout.tsamp)[1:]) ** (slope / 2)
    return np.fft.irfft(spectrum)[: layout.spectra]


def hum(layout: Layout, rng: Rng, hertz: float, harmonics: dict[int, float]) -> Array:
    """Return mains hum, whose frequency wanders by tens of mHz as a grid's does."""
    turns = np.cumsum(hertz + 0.015 * wander(rng, layout.times, 40)) * layout.tsamp
    series = np.zeros(layout.spectra)
    for number, height in harmonics.items():
        averaged = height * np.sinc(number * hertz * layout.tsamp)  # over a sample
        series += averaged * np.sin(2 * np.pi * (number * turns + rng.random()))
    return series


def flash(layout: Layout, time: float, pulse: Array, spectrum: Array) -> Source:
    """Return a source like `undispersed` for a single short event."""
    first = int(time / layout.tsamp)
    weights = spectrum / np.linalg.norm(spectrum)

    def add(block: Block) -> None:
        offset = first - block.rows.start
        low, high = max(offset, 0), min(offset + len(pulse), len(block.times))
        if low < high:
            block.power[low:high] += np.outer(pulse[low - offset : high - offset], weights)

    return add


def transmitter(channels: NDArray[np.intp], height: float, on: Callable[[Array], Array]) -> Source:
    """Return a source that raises some channels' power, and their noise with it, while it is on."""

    def add(block: Block) -> None:
        noise = block.rng.standard_normal((len(block.times), len(channels)), np.float32)
        block.power[:, channels] += height * on(block.times)[:, None] * (1 + 0.3 * noise)

    return add


def channels_within(layout: Layout, centre: float, width: float) -> NDArray[np.intp]:
    """Return the channels that overlap a band."""
    return np.flatnonzero(np.abs(layout.freqs - centre) < (width + abs(layout.foff)) / 2)


def dropout(start: float, length: float) -> Source:
    """Return a source that zeroes the data, as lost packets do."""

    def erase(block: Block) -> None:
        block.power[(block.times >= start) & (block.times < start + length)] = 0

    return erase


def lband_interference(layout: Layout, rng: Rng) -> Iterator[Source]:
    duration, times, position = layout.duration, layout.times, layout.position

    # The second shape changes sign, so subtracting each spectrum's mean leaves it in.
    ripple = np.cos(2 * np.pi * (rng.uniform(0.6, 1.4) * position + rng.random()))
    yield undispersed(red_noise(layout, rng, 2.2, 2.0), 1 + 0.25 * ripple)
    yield undispersed(red_noise(layout, rng, 1.8, 1.8), position - rng.uniform(0.4, 0.6))

    mains = hum(layout, rng, 50, {number: number**-0.9 for number in range(1, 8)})
    yield undispersed(with_snr(mains, 130), 0.3 + bell(position - rng.random(), 0.8))

    for channel in rng.choice(layout.channels, layout.channels // 14, replace=False):
        on = switch(rng, duration, log_uniform(rng, 0.3, 8), log_uniform(rng, 0.5, 20))
        yield transmitter(np.array([channel]), log_uniform(rng, 0.3, 5), on)

    # Bursts come from a few devices, each with its own spectrum.
    devices = [bell(position - rng.random(), rng.uniform(0.3, 2)) for _ in range(4)]
    for time in rng.uniform(0, duration, round(duration / 14)):
        pulse = np.ones(int(log_uniform(rng, 0.001, 0.12) / layout.tsamp) + 1)
        spectrum = devices[rng.integers(len(devices))]
        yield flash(layout, time, with_snr(pulse, log_uniform(rng, 10, 150)), spectrum)

    rotation = rng.uniform(4, 12)  # of the radar's antenna
    passes = bell((times + rng.uniform(0, rotation)) % rotation - rotation / 2, 0.035)
    radar_band = np.abs(layout.freqs - rng.uniform(1240, 1370)) < 35
    yield undispersed(with_snr(passes, 140), radar_band.astype(np.float64))

    after = times > rng.uniform(0.15, 0.85) * duration
    height = rng.choice([-0.1, 0.1]) * layout.flux_unit * np.sqrt(layout.channels)
    yield undispersed(height * after, np.ones(layout.channels))

    yield dropout(rng.uniform(0.05, 0.95) * duration, rng.uniform(0.2, 0.8))


def lightning(layout: Layout, rng: Rng) -> Iterator[Source]:
    """Yield flashes of a few strokes each. No two flashes have the same spectrum."""
    for time in rng.uniform(0, layout.duration, round(layout.duration / 18)):
        spectrum = (layout.freqs / layout.freqs.min()) ** rng.uniform(-8, -3)
        snr = log_uniform(rng, 12, 200)
        for gap in np.cumsum(rng.exponential(0.06, rng.integers(1, 6))):
            decay = log_uniform(rng, 0.0005, 0.008) / layout.tsamp
            stroke = np.exp(-np.arange(6 * decay) / decay)
            yield flash(layout, time + gap, with_snr(stroke, snr * rng.uniform(0.3, 1)), spectrum)


def satellite(layout: Layout, rng: Rng) -> Source:
    """Return a carrier that slides down the band, and fades in and out of the sidelobes."""
    closest, length = rng.uniform(0.25, 0.75) * layout.duration, 0.15 * layout.duration
    centre, drift, fading = rng.uniform(620, 780), rng.uniform(15, 40), rng.uniform(2, 7)
    freqs, peak = layout.freqs, 3 * layout.flux_unit

    def add(block: Block) -> None:
        since = block.times - closest
        if np.abs(since).min() < 2 * length:
            height = peak * bell(since, length) * (1 + 0.6 * np.sin(2 * np.pi * since / fading))
            carrier = centre - drift * np.tanh(2 * since / length)
            near = np.flatnonzero(np.abs(freqs - carrier.mean()) < np.ptp(carrier) + 12)
            block.power[:, near] += height[:, None] * bell(freqs[near] - carrier[:, None], 5)

    return add


def raised_noise(layout: Layout, rng: Rng) -> Source:
    """Return a stretch in which the noise is up to twice as strong, and the power a little up."""
    start = rng.uniform(0.05, 0.85) * layout.duration
    stop = start + rng.uniform(0.04, 0.08) * layout.duration
    added = np.sqrt(rng.uniform(1.5, 2) ** 2 - 1)
    level = 0.2 * layout.flux_unit

    def add(block: Block) -> None:
        low, high = np.searchsorted(block.times, [start, stop])
        part = block.power[low:high]
        part += level + added * block.rng.standard_normal(part.shape, np.float32)

    return add


def gain_wobble(layout: Layout, rng: Rng) -> Source:
    """Return a slow drift of the gain by 2%, and a nearly periodic ripple such as a pump makes."""
    times = layout.times
    turns = np.cumsum(rng.uniform(0.7, 1.4) * (1 + 0.02 * wander(rng, times, 20))) * layout.tsamp
    ripple = 0.001 * layout.flux_unit * np.sin(2 * np.pi * turns)
    change = (0.02 * wander(rng, times, 15) + ripple).astype(np.float32)
    depth = (0.7 + 0.6 * layout.position).astype(np.float32)

    def multiply(block: Block) -> None:
        block.power[:] *= 1 + change[block.rows, None] * depth

    return multiply


def uhf_interference(layout: Layout, rng: Rng) -> Iterator[Source]:
    # Rectifiers make the even harmonics the strongest.
    mains = hum(layout, rng, 60, {1: 0.5, 2: 1, 3: 0.2, 4: 0.5, 6: 0.3})
    yield undispersed(with_snr(mains, 100), (layout.freqs / layout.freqs.min()) ** -2)

    yield from lightning(layout, rng)
    yield satellite(layout, rng)

    for centre in rng.choice(np.arange(557.0, 800, 6), 4, replace=False):  # television
        on = switch(rng, layout.duration, log_uniform(rng, 8, 60), log_uniform(rng, 8, 60))
        height = log_uniform(rng, 0.5, 4) * layout.flux_unit
        yield transmitter(channels_within(layout, centre, 6), height, on)

    # A beacon folds as a bright pulsar does, but only in a few channels.
    period, phase, duty = log_uniform(rng, 0.6, 4), rng.random(), rng.uniform(0.02, 0.08)
    keyed = (layout.times / period + phase) % 1 < duty
    beacon_band = np.zeros(layout.channels)
    beacon_band[channels_within(layout, rng.uniform(570, 830), 6)] = 1
    yield undispersed(with_snr(keyed.astype(np.float64), 150), beacon_band)

    yield raised_noise(layout, rng)
    yield gain_wobble(layout, rng)  # last, since it scales all the rest


# Beams


class Kind(NamedTuple):
    pulsar: Callable[[Layout, Rng, bool], PulseTrain]
    interference: Callable[[Layout, Rng], Iterator[Source]]
    bandpass: Callable[[Array], Array]  # counts in a standard deviation, by place in the band


KINDS = {
    "lband": Kind(
        lband_pulsar,
        lband_interference,
        lambda x: 5 + 7 * np.sqrt(np.sin(np.pi * x)) + 0.4 * np.cos(70 * x),
    ),
    "uhf": Kind(
        uhf_pulsar,
        uhf_interference,
        lambda x: (11 - 5 * x) * (1 - 0.6 * (2 * x - 1) ** 12) * (1 + 0.08 * np.sin(33 * x)),
    ),
}


@dataclass(frozen=True)
class Beam:
    """One observation. Its truth is known without writing it.

    A clean beam has the white noise and faint pulsars of the untidy one, and nothing else.
    """

    kind: str = "lband"  # or "uhf"
    size: str = "small"  # or "tiny" or "full"
    seed: int = 1
    clean: bool = False

    def __post_init__(self) -> None:
        if self.size not in LAYOUTS.get(self.kind, {}):
            raise ValueError(f"no beam of kind {self.kind!r} and size {self.size!r}")
        if self.seed < 0:
            raise ValueError("the seed is negative")

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.size}_{self.seed}" + ("_clean" if self.clean else "")

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.kind][self.size]

    @property
    def flags(self) -> list[str]:
        """The flags for `pleat search`."""
        return self.layout.flags.split()

    @property
    def faint(self) -> list[Pulsar]:
        return [train.truth for train in self._trains[: self.layout.faint_count]]

    @property
    def bright(self) -> Pulsar | None:
        return None if self.clean else self._trains[-1].truth

    def matches(self, pulsar: Pulsar, freq: float, dm: float) -> bool:
        """Tell whether a candidate drifts by under 0.2 turns, and smears by under three widths."""
        drift = abs(freq - 1 / pulsar.period) * self.layout.duration
        smearing = abs(dm - pulsar.dm) * float(self.layout.delays.max())
        return drift < 0.2 and smearing < 3 * pulsar.width

    def write(self, path: Path, threads: int | None = None, more: Sequence[Source] = ()) -> None:
        """Write the filterbank, with more sources in the sky. Threads do not change its bytes."""
        layout, header = self.layout, self._header()
        sources: list[Source] = [*self._trains, *more]
        if not self.clean:
            sources += KINDS[self.kind].interference(layout, self._rng("interference"))
        rows = BLOCK_VALUES // layout.channels

        def write_block(start: int) -> None:
            counts = self._counts(slice(start, min(start + rows, layout.spectra)), sources)
            with path.open("r+b") as file:
                file.seek(len(header) + start * layout.channels)
                file.write(counts.data)

        path.write_bytes(header)
        # NumPy releases the interpreter's lock, so threads are enough.
        with ThreadPoolExecutor(threads or len(os.sched_getaffinity(0))) as pool:
            list(pool.map(write_block, range(0, layout.spectra, rows)))

    def _rng(self, purpose: str, number: int = 0) -> Rng:
        """Return a stream of its own for each part, so that no part depends on another."""
        return np.random.default_rng([self.seed, number, *f"{self.kind} {purpose}".encode()])

    @cached_property
    def _trains(self) -> list[PulseTrain]:
        """The faint pulsars, and then the bright one."""
        layout, make = self.layout, KINDS[self.kind].pulsar
        faint = [make(layout, self._rng("faint", i), False) for i in range(layout.faint_count)]
        return faint if self.clean else [*faint, make(layout, self._rng("bright"), True)]

    def _counts(self, rows: slice, sources: list[Source]) -> NDArray[np.uint8]:
        layout, rng = self.layout, self._rng("noise", rows.start)
        times = layout.tsamp * np.arange(rows.start, rows.stop, dtype=np.float64)
        power = rng.standard_normal((len(times), layout.channels), np.float32)
        power += BASELINE
        for source in sources:
            source(Block(rows, times, power, rng))
        power *= KINDS[self.kind].bandpass(layout.position).astype(np.float32)
        return np.rint(power, out=power).clip(0, 255, out=power).astype(np.uint8)

    def _header(self) -> bytes:
        layout = self.layout
        return sigproc_header(
            source_name=self.name,
            data_type=1,
            nifs=1,
            nbits=8,
            nchans=layout.channels,
            tstart=61000.0,
            tsamp=layout.tsamp,
            fch1=float(layout.freqs[0]),
            foff=float(layout.foff),
        )
