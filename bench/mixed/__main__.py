"""Times generated programs, and gives each one's share of its own least traffic.

That share is the time in which the device copies each input and output once, over the
program's time.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from .generate import generate

# An H200 issues about 7 operations in the time that it moves a byte. A program that
# needs over half of those before any address or load is not bound by memory.
MOST_OPERATIONS_FOR_A_BYTE = 3.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tarry", default="tools/tarry", help="the command to time")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--megabytes", type=int, default=256)
    parser.add_argument("--show", action="store_true", help="only print the programs")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    programs = {seed: generate(seed, options.megabytes) for seed in seeds}
    texts = {seed: program.text for seed, program in programs.items()}
    if options.show:
        print("\n".join(f"# seed {seed}\n{text}" for seed, text in texts.items()))
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{seed}.ta") for seed in seeds]
        for path, text in zip(paths, texts.values(), strict=True):
            path.write_text(text)
        command = [options.tarry, "bench", *map(str, paths), "--json"]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    print("| Seed | Kernels | Traffic over the least | µs | Share | Bound by memory |")
    print("|--:|--:|--:|--:|--:|---|")
    shares, of_light = [], []
    for p in found["programs"]:
        least, seconds = p["minimum_bytes"], p["seconds"]
        if least == 0:  # It returns its input.
            continue
        shares.append(least / found["copy_bandwidth"] / seconds)
        light = (
            programs[int(p["name"])].operations <= MOST_OPERATIONS_FOR_A_BYTE * least
        )
        of_light += shares[-1:] if light else []
        print(
            f"| {p['name']} | {p['kernels']} | {p['bytes_moved'] / least:.2f}"
            f" | {seconds * 1e6:.0f} | {shares[-1]:.0%} | {'yes' if light else 'no'} |"
        )
    for title, values in (("all", shares), ("those bound by memory", of_light)):
        if values:
            mean = statistics.geometric_mean(values)
            print(f"\nGeometric mean of {title}: {mean:.0%} ({len(values)})")
    if found["failures"]:
        raise SystemExit(f"failed: {found['failures']}")


if __name__ == "__main__":
    main()
