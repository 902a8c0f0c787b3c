"""The table of candidates that a search prints."""

from support import CPU, NARROW, edit_results


def test_unflagged_candidates_come_first_and_flags_have_their_reasons(pleat, series):
    settings = ["threshold.floor_sigma=0", "threshold.peak_radius=0.01", "sift.harmonics=false"]
    search = ["search", series, *NARROW, *CPU, "-c", "plain", "-o", "out", "--resume"]
    search += [
        f"--set={setting}" for setting in (*settings, "sift.radius=0", "refine.candidates=0")
    ]
    pleat(*search)

    def printed(flags):
        with edit_results() as results:
            table = results["candidates"]
            for i in range(len(table["rank"])):
                table["flags"][i], table["reason"][i] = flags(i + 1)
            count = len(table["rank"])
        heading, *lines = pleat(*search).stdout.splitlines()
        rows = [(int(line[:4]), line[heading.index("flags") :]) for line in lines[:10]]
        return count, rows, lines[10]

    special = {1: ("interference transient", "narrowband"), 5: ("", "")}
    count, rows, rest = printed(lambda rank: special.get(rank, ("interference", "undispersed")))
    assert rows[:3] == [
        (5, "unflagged"),
        (1, "interference: narrowband; transient: one or two pulses"),
        (2, "interference: undispersed"),
    ]
    assert rest == f"and {count - 10} more in candidates.csv, all flagged"

    _, rows, rest = printed(lambda rank: special.get(rank, ("", "")))
    assert rows == [(rank, "unflagged") for rank in range(2, 12)]
    assert rest.endswith(f", {count - 11} of them unflagged")

    # The first is as 0.2.0 stored it.
    echoes = {1: ("echo", "gone with better ones"), 2: ("echo", "not in its fold")}
    _, rows, _ = printed(lambda rank: echoes.get(rank, ("echo", "undispersed")))
    assert rows[:3] == [
        (1, "echo: explained by a brighter candidate"),
        (2, "echo: not in its fold"),
        (3, "echo: explained by a brighter candidate"),
    ]
