"""Finds periodic signals by folding at millions of trial periods.

>>> results = pleat.search(samples, tsamp=0.001, period=(0.5, 5))
>>> print(results)
>>> results.draw("best.pdf")

Messages go to the logger named "pleat".
"""

from ._data import Series, Spectra
from ._folders import info, merge, shortlist
from ._native import version as __version__
from ._results import Periodogram, Results, load
from ._searcher import (
    Searcher,
    completeness,
    dedisperse,
    fold,
    periodogram,
    search,
    search_list,
    stack,
)
from ._table import Table

__all__ = [
    "Periodogram",
    "Results",
    "Searcher",
    "Series",
    "Spectra",
    "Table",
    "__version__",
    "completeness",
    "dedisperse",
    "fold",
    "info",
    "load",
    "merge",
    "periodogram",
    "search",
    "search_list",
    "shortlist",
    "stack",
]
