"""Measure whether the refined errors and the false-alarm chance mean what they say.

Everything is seeded. docs/developers/sensitivity.md explains the method.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from injections import Candidate, Noise, Pleat, Samples, parse_options

TSAMP = 1e-3  # seconds
SAMPLES = 2**17
INJECTED_SNR = 30.0
RED_KNEE = 0.5  # Hz
COUNT_RATE = 0.003  # in a sample
REFINE_ONE = ("--set", "refine.candidates=1")


def pull(candidate: Candidate, name: str, truth: float) -> float:
    """Return a refined value's distance from the truth, in its stated errors."""
    return (float(candidate[f"refined_{name}"]) - truth) / float(candidate[f"refined_{name}_err"])


def series_pulls(pleat: Pleat, draws: int, knee: float) -> list[float]:
    """Return the pulls of the period, for pulsars of all kinds."""
    rng = np.random.default_rng([1, knee > 0])
    noise = Noise(SAMPLES, TSAMP, knee)
    pulls = []
    for _ in range(draws):
        period, duty_cycle = np.exp(rng.uniform(np.log([0.4, 0.005]), np.log([6, 0.2])))
        train = INJECTED_SNR * noise.pulsar(period, duty_cycle, rng.uniform())
        periods = ("--period", f"{0.9 * period}:{1.1 * period}")
        best = pleat.search(noise.draw(rng) + train, TSAMP, *periods, *REFINE_ONE)[0]
        pulls.append(pull(best, "period", period))
    return pulls


def filterbank_pulls(pleat: Pleat, draws: int) -> dict[str, list[float]]:
    """Return the pulls of each fitted value, for binary pulsars."""
    pulls: dict[str, list[float]] = {"period": [], "dm": [], "accel": []}
    rng = np.random.default_rng(2)
    for seed in range(1, draws + 1):
        truth = {
            "period": rng.uniform(0.1, 0.102),
            "dm": rng.uniform(45, 55),
            "accel": rng.uniform(-3000, 3000),
        }
        pulsar = [word for name, value in truth.items() for word in (f"--{name}", value)]
        shape = ("--samples", 2**15, "--tsamp", TSAMP, "--channels", 32, "--seed", seed)
        trials = ("--period", "0.098:0.104", "--dm", "40:60", "--accel=-4000:4000")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "obs.fil")
            pleat.run(
                "simulate", "-o", path, *shape, *pulsar, "--snr", INJECTED_SNR, "--ducy", 0.05
            )
            best = pleat.search_file(path, *trials, *REFINE_ONE)[0]
        for name, value in truth.items():
            pulls[name].append(pull(best, name, value))
    return pulls


def measure_coverage(pleat: Pleat, draws: int) -> None:
    """Print how often the truth lies within the stated errors."""
    rows = {
        "period, in white noise": series_pulls(pleat, draws, 0),
        "period, in red noise": series_pulls(pleat, draws, RED_KNEE),
    } | {f"{name}, in a filterbank": own for name, own in filterbank_pulls(pleat, draws).items()}
    print("| Value | Within 1 error (68.3%) | Within 2 (95.4%) |\n|---|---|---|")
    for name, values in rows.items():
        within = " | ".join(f"{np.mean(np.abs(values) < errors):.1%}" for errors in (1, 2))
        print(f"| {name} | {within} |", flush=True)


def measure_chances(pleat: Pleat, draws: int) -> None:
    """Print how often noise gives a candidate with a small false-alarm chance."""
    print("\n| Least chance under | 0.01 | 0.1 | 0.5 |\n|---|---|---|---|")
    rng = np.random.default_rng(3)
    kinds: dict[str, Callable[[], Samples]] = {
        "white noise": lambda: Noise(SAMPLES, TSAMP).draw(rng),
        "red noise": lambda: Noise(SAMPLES, TSAMP, RED_KNEE).draw(rng),
        "sparse counts": lambda: rng.poisson(COUNT_RATE, SAMPLES).astype(np.float64),
    }
    # With the threshold this low, nearly every series has candidates to refine.
    low = ("--period", "0.5:10", "--snr-min", 4.5, "--set", "threshold.floor_sigma=0")
    for name, draw in kinds.items():
        chances = []
        for _ in range(draws):
            rows = pleat.search(draw(), TSAMP, *low, "--set", "refine.candidates=8")
            chances.append(min((float(row["log10_false_alarm"] or 0) for row in rows), default=0))
        cells = [f"{np.mean(np.array(chances) < np.log10(p)):.1%}" for p in (0.01, 0.1, 0.5)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Run both measurements and print their tables."""
    options = parse_options(argparse.ArgumentParser(description=__doc__), draws=200)
    measure_coverage(options.pleat, options.draws)
    measure_chances(options.pleat, options.draws)


if __name__ == "__main__":
    main()
