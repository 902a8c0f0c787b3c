"""Sparse data as surveys and satellites take them, made with NumPy alone."""

import numpy as np

DAY = 86400


def log_uniform(random, low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


def visits(random, count=None):
    """MJDs from one site: in seasons or in a few weeks, and once a night or in runs."""
    count = count or round(log_uniform(random, 60, 600))
    each = min(random.choice([1, 1, 2, 4, 15]), count // 12)
    nights = count // each
    span = max(log_uniform(random, 40, 2500), 2.5 * nights)
    days = np.arange(span)
    days = random.choice(days[days % 365.25 < random.uniform(170, 280)], nights, replace=False)
    # The target transits four minutes earlier each night.
    middle = 0.5 - 0.6 * (days % 365.25 - 100) / 365.25 + random.normal(0, 0.05, nights)
    spacing = log_uniform(random, 0.003, 0.015)
    runs = (days + middle)[:, None] + spacing * (np.arange(each) + random.normal(0, 0.1, each))
    return 56000 + np.sort(runs.ravel())


def scatter(random, days, untidy=False):
    """Noise of about 1, and its stated errors. Untidy noise has more, with outliers and drift."""
    errors = random.lognormal(0, 0.3, days.size)
    noise = errors * random.normal(size=days.size)
    if untidy:
        night = np.unique(np.floor(days), return_inverse=True)[1]
        noise += random.uniform(0, 1) * random.normal(size=days.size)
        noise += random.choice([0, 0.5, 1.5]) * random.normal(size=night.max() + 1)[night]
        noise += (
            random.choice([0, 0, 2]) * np.cumsum(random.normal(size=days.size)) / days.size**0.5
        )
        odd = random.uniform(size=days.size) < random.choice([0, 0.01, 0.04])
        noise[odd] += random.uniform(-4, 15, odd.sum())
    return noise, errors


def trapezoid(turns, width, ingress=0.3):
    apart = np.abs((turns + 0.5) % 1 - 0.5)
    return np.clip((width / 2 - apart) / (ingress * width) + 0.5, 0, 1)


def variable(random, kind, days):
    """Its period in days, and its magnitudes at an S/N of 7 to 60."""
    period = log_uniform(random, *{"sinusoid": (0.08, 10), "eclipse": (0.4, 10)}[kind])
    turns = days / period + random.uniform()
    if kind == "sinusoid":
        signal = np.sin(2 * np.pi * turns)
    else:
        width = min(log_uniform(random, 0.05, 0.14) * period ** (-1 / 3), 0.2)
        ingress, second = random.uniform(0.1, 1), random.choice([0, random.uniform(0.1, 0.6)])
        signal = trapezoid(turns, width, ingress) + second * trapezoid(turns + 0.5, width, ingress)
    size = max(np.linalg.norm(signal - signal.mean()), 1)
    return period, signal * log_uniform(random, 7, 60) / size


def write_star(name, days, values, errors):
    rows = np.c_[days, 15 + 0.02 * values, 0.02 * errors]
    np.savetxt(name, rows, "%.6f", ",", header="mjd,mag,magerr", comments="")
    return name


def snapshots(random):
    """The starts and stops of good times, in seconds: a few orbits, or visits days apart."""
    count = round(log_uniform(random, 2, 30))
    apart = random.choice([1, 1, 2, 15]) * 5700
    starts = np.cumsum(apart * random.integers(1, 3, count) + random.uniform(-300, 300, count))
    return starts, starts + log_uniform(random, 60, 1200) * random.uniform(0.3, 1.5, count)


def photons(random, starts, stops, count, shape=lambda _: 1.0, most=1.0):
    """About `count` times. `shape` is the rate at some times, with a mean of 1, up to `most`."""
    lengths = stops - starts
    own = random.choice(lengths.size, random.poisson(count * most), p=lengths / lengths.sum())
    times = np.sort(starts[own] + lengths[own] * random.uniform(size=own.size))
    return times[random.uniform(0, most, times.size) < shape(times)]


def unpulsed(random, starts, stops, untidy=False):
    """An untidy source changes from one snapshot to the next, and flickers."""
    count = log_uniform(random, 100, 20_000)
    if not untidy:
        return photons(random, starts, stops, count)
    levels = random.lognormal(0, random.choice([0.1, 0.5]), starts.size)
    knots = np.arange(starts[0], stops[-1], log_uniform(random, 30, 1000))
    flicker = random.lognormal(0, random.choice([0, 0.1, 0.3]), knots.size)
    return photons(
        random,
        starts,
        stops,
        count,
        lambda times: levels[np.searchsorted(starts, times) - 1] * np.interp(times, knots, flicker),
        levels.max() * flicker.max(),
    )
