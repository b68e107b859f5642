#!/usr/bin/env python3
"""Fills in the tables of docs/performance.md and draws docs/speed-up.svg from the benchmark's output.

FOLDER holds files of `lanewise_bench --tsv` whose names start with main, more, fused, sweep, accuracy, plain
or avx2. Where several files have a case, the median counts. A table without a file stays as it is.
"""

import argparse
import csv
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

sys.dont_write_bytecode = True
import chart  # noqa: E402

PEERS = {"aten": "PyTorch", "onednn": "oneDNN", "eigen": "Eigen"}
LIBRARIES = {"lanewise": "lanewise", **PEERS}
SETS = {
    "main": "Model shapes",
    "more": "Other operations",
    "fused": "Fused calls",
    "sweep": "Fresh shapes",
    "avx2": "Model shapes, all libraries held to AVX2",
}


def read(folder, name):
    """The figures by case and column."""
    samples = defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.glob(f"{name}*.tsv")):
        for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
            case = row.pop("case")
            for column, figure in row.items():
                if figure != "-":
                    samples[case][column].append(float(figure))
    cases = {case: {key: median(values) for key, values in row.items()} for case, row in samples.items()}
    return {case: row for case, row in cases.items() if "lanewise" in row and best_peer(row)}


def best_peer(row):
    return min((peer for peer in PEERS if peer in row), key=row.get, default=None)


def speed_up(row):
    return row[best_peer(row)] / row["lanewise"]


def time(row, column):
    if column not in row:
        return "–"
    return f"{row[column]:.0f}" if row[column] >= 100 else f"{row[column]:.3g}"


def ratio(row, over, under):
    return f"{row[over] / row[under]:.2f}" if over in row and under in row else "–"


def table(head, rows):
    lines = [head, ["---"] + ["--:"] * (len(head) - 1), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def times_table(cases):
    columns = {**LIBRARIES, "limit": "Limit"}
    if any("unfused" in row for row in cases.values()):
        columns["unfused"] = "Unfused"
    rows = [
        [f"`{case}`", *(time(row, column) for column in columns)]
        + [f"**{speed_up(row):.2f}**", ratio(row, "lanewise", "limit")]
        for case, row in cases.items()
    ]
    return table(["Case", *columns.values(), "Speed-up", "To limit"], rows)


def summary_table(sets):
    def line(title, rows):
        ratios = [speed_up(row) for row in rows]
        to_limit = geometric_mean(row["lanewise"] / row["limit"] for row in rows if "limit" in row)
        behind = sum(each < 0.95 for each in ratios)
        figures = [f"**{geometric_mean(ratios):.2f}**", f"{min(ratios):.2f}", str(behind), f"{to_limit:.2f}"]
        return [title, str(len(rows)), *figures]

    head = ["Cases", "Count", "Speed-up, geometric mean", "Worst", "Below 0.95", "To limit, geometric mean"]
    return table(head, [line(title, sets[name].values()) for name, title in SETS.items() if sets[name]])


def accuracy_table(cases):
    def cell(row, library):
        return f"{row[library + '_error']:.0e} in {time(row, library)}" if library in row else "–"

    rows = [[f"`{case}`", *(cell(row, library) for library in LIBRARIES)] for case, row in cases.items()]
    return table(["Case", *LIBRARIES.values()], rows)


def builds_table(sets):
    titles = {"main": "Native", "avx2": "AVX2", "plain": "Plain `-O2`"}
    builds = {title: sets[name] for name, title in titles.items() if sets[name]}
    rows = [
        [f"`{case}`", *(time(build.get(case, {}), "lanewise") for build in builds.values())]
        for case in sets["main"]
    ]
    means = [f"**{geometric_mean(map(speed_up, build.values())):.2f}**" for build in builds.values()]
    return table(["Case", *builds], [*rows, ["Speed-up, geometric mean", *means]])


def tables(sets):
    """The text of each marked part of the page that there are figures for."""
    parts = {name: times_table(sets[name]) for name in ("main", "more", "fused") if sets[name]}
    parts["summary"] = summary_table(sets)
    if sets["sweep"]:
        parts["sweep"] = times_table(dict(sorted(sets["sweep"].items(), key=lambda c: speed_up(c[1]))[:10]))
    if sets["accuracy"]:
        parts["accuracy"] = accuracy_table(sets["accuracy"])
    if sets["plain"] or sets["avx2"]:
        parts["builds"] = builds_table(sets)
    return parts


def draw(cases):
    bars = [(case.replace(" rows", ""), speed_up(row), PEERS[best_peer(row)]) for case, row in cases.items()]
    mean = geometric_mean(map(speed_up, cases.values()))
    title = f"lanewise against the fastest peer: {mean:.2f}×, geometric mean of {len(bars)} cases"
    return chart.draw(title, bars)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--docs", type=Path, default=Path(__file__).resolve().parent.parent / "docs")
    arguments = parser.parse_args()

    sets = {name: read(arguments.folder, name) for name in [*SETS, "accuracy", "plain"]}
    if not sets["main"]:
        sys.exit(f"publish.py: {arguments.folder} has no main*.tsv with times of lanewise and a peer")

    path = arguments.docs / "performance.md"
    page = path.read_text(encoding="utf-8")
    for name, body in tables(sets).items():
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{body}\n\2", page, flags=re.DOTALL)
    path.write_text(page, encoding="utf-8")
    (arguments.docs / "speed-up.svg").write_text(draw(sets["main"]), encoding="utf-8")
    print(summary_table(sets))


if __name__ == "__main__":
    main()
