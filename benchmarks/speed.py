"""Time every feature through the library, the command and the page, beside its peers, on simulated inputs.

Each feature has a small and a large input, and ten times each. Unless --shape or --all is given, the unusual shapes
go only through the library, at the large sizes. The exit status is 1 if dendrofit failed, or grew faster than its job.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from timing import table
from timing.features import FEATURES
from timing.inputs import SHAPES, Case
from timing.interfaces import INTERFACES, RunError
from timing.meter import Cost
from timing.table import PAIRS, SIZES, Line


def parsed_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, choices in ("feature", FEATURES), ("interface", INTERFACES), ("shape", SHAPES), ("size", SIZES):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, metavar="NAME", help=", ".join(choices))
    parser.add_argument("--all", action="store_true", help="every shape through every interface, at every size")
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one run (default: %(default)s)")
    parser.add_argument("--csv", type=Path, help="also write every measurement here")
    return parser.parse_args()


def planned(arguments):
    """Each line to fill in, with its sizes."""
    for feature in map(FEATURES.get, arguments.feature or FEATURES):
        counts = feature.small, 10 * feature.small, feature.large, 10 * feature.large
        rows = {size: round(count * arguments.scale) for size, count in zip(SIZES, counts, strict=True)}
        for interface in feature.ways:
            for shape in feature.shapes:
                is_in_full = arguments.all or arguments.shape or shape == feature.shapes[0]
                sizes = SIZES if is_in_full else PAIRS[1] if interface == "library" else ()
                sizes = [size for size in sizes if size in (arguments.size or SIZES)]
                if sizes and interface in (arguments.interface or INTERFACES) and shape in (arguments.shape or SHAPES):
                    yield Line(feature.name, interface, shape, rows), sizes


def compile_kernels(folder):
    """A command has no first run to discard, so the one-time compilation is done here. Faults show in the table."""
    for name in "impute-auto", "predict":
        feature = FEATURES[name]
        case = Case.simulated(folder, feature.shapes[0], feature.large, feature.measured, feature.ending)
        subprocess.run([sys.executable, "-m", "dendrofit", *feature.ways["command"](case)], capture_output=True)


def fill_in(line, sizes, folder, timeout):
    """One process serves rising sizes. After a failure another is started, and after a timeout none."""
    feature, interface, cost, known = FEATURES[line.feature], INTERFACES[line.interface], None, {}

    def case(size, shape=line.shape):
        return Case.simulated(folder, shape, line.rows[size], feature.measured, feature.ending)

    with ExitStack() as stack:
        for size in sizes:
            try:
                if cost is None:
                    warm_up = case("small", feature.shapes[0])
                    cost = stack.enter_context(interface.open(feature, line.interface, warm_up, timeout))
                line.costs[size] = known[line.rows[size]] = known.get(line.rows[size]) or cost(case(size))
            except (RunError, TimeoutError) as error:
                line.failures[size], cost = str(error), stack.close()
                if isinstance(error, TimeoutError):
                    return


def findings(lines):
    """What went wrong, each with whether it is dendrofit's fault."""
    for line in lines:
        is_ours = not INTERFACES[line.interface].is_peer
        for size, reason in line.failures.items():
            yield f"Failed: {line}, {line.rows[size]:,} rows: {reason}", is_ours
        for pair in filter(line.is_steep, PAIRS) if is_ours else ():
            yield (
                f"Too steep: {line}, {line.growth(pair):.0f} times from {line.rows[pair[0]]:,} rows",
                True,
            )


def write_csv(lines, path):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["feature", "interface", "shape", "size", "rows", *Cost._fields, "failure"])
        for line in lines:
            for size in filter((line.costs | line.failures).get, SIZES):
                labels = line.feature, line.interface, line.shape, size, line.rows[size]
                writer.writerow([*labels, *line.costs.get(size, ("", "", "")), line.failures.get(size, "")])


def main():
    arguments, began = parsed_arguments(), time.perf_counter()
    if not (plan := list(planned(arguments))):
        sys.exit("No feature has that interface, shape and size together.")
    lack = cache(lambda interface: INTERFACES[interface].lack())
    lines, feature = {}, None
    print(table.KEY)
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(Path(folder))
        for line, sizes in plan:
            if line.feature != feature:
                print(table.heading(line), flush=True)
                feature = line.feature
            if reason := lack(line.interface):
                print(table.text(line), f" skipped: {reason}", flush=True)
                continue
            fill_in(line, sizes, Path(folder), arguments.timeout)
            lines[feature, line.interface, line.shape] = line
            ours = INTERFACES[line.interface].is_peer and lines.get((feature, "library", line.shape))
            print(table.text(line, ours), flush=True)
    if arguments.csv:
        write_csv(lines.values(), arguments.csv)
    found = dict(findings(lines.values()))
    print("", *found, f"{len(lines)} lines in {time.perf_counter() - began:.0f} s.", sep="\n")
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
