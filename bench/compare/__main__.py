"""Times the workloads under Tarry and its peers, and writes the results as JSON."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.compare import report, session, workloads
from bench.compare.program import Program
from bench.compare.tarry_cli import Tarry
from bench.compare.worker import Worker

CORES = len(os.sched_getaffinity(0))
PEERS = {
    "cuda": ["max-autotune", "compile", "eager", "operator", "jax"],
    "cpu": ["compile", "numpy", "numexpr"],
}
PARTS = {
    "cuda": ["tarry", "peers", "check", "sweep"],
    "cpu": ["tarry", "peers", "check"],
}
SHRINK = {"cuda": 1, "cpu": 16}


def _some_of(known: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                choices = ", ".join(known)
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {choices}")
        return text.split(",")

    return parse


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _programs(device: str, shrink: int) -> list[Program]:
    groups = workloads.GROUPS if device == "cuda" else {}
    grouped = [program for name in groups for program in workloads.group(name, shrink)]
    return workloads.workloads(shrink) + grouped


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench.compare", description=__doc__
    )
    add = parser.add_argument
    add("--device", choices=PEERS, default="cuda")
    add("--out", type=Path, required=True, help="the JSON file to write")
    add(
        "--tarry",
        type=Path,
        default=workloads.FOLDER.parents[1] / "tools" / "tarry",
        help="the tarry binary (default: tools/tarry)",
    )
    add(
        "--parts",
        type=_some_of(PARTS["cuda"]),
        help="some of tarry,peers,check,sweep (default: all, but no sweep on the CPU)",
    )
    add(
        "--workloads",
        type=_some_of([program.name for program in _programs("cuda", 1)]),
        help="names, with commas (default: all)",
    )
    add(
        "--peers",
        type=_some_of(sorted({*PEERS["cuda"], *PEERS["cpu"]})),
        help=f"default: {','.join(PEERS['cuda'])}; on the CPU {','.join(PEERS['cpu'])}",
    )
    add(
        "--shrink",
        type=_positive,
        help="divide the sizes by this (default: 1; on the CPU 16)",
    )
    add(
        "--workers",
        type=_positive,
        default=1,
        help="processes that share the compiling for max-autotune, and the checking",
    )
    add(
        "--timeout",
        type=_positive,
        default=120,
        help="seconds before one step of a peer is given up (default: 120)",
    )
    options = parser.parse_args()
    options.parts = options.parts or PARTS[options.device]
    options.peers = options.peers or PEERS[options.device]
    options.shrink = options.shrink or SHRINK[options.device]
    if options.parts != ["peers"] and not os.access(options.tarry, os.X_OK):
        parser.error(f"cannot run {options.tarry}")
    return options


def _configure_peers(device: str, scratch: Path) -> None:
    """Starts every cache empty. Workers inherit these variables."""
    os.environ.update(
        CUDA_CACHE_PATH=str(scratch / "cuda"),
        JAX_ENABLE_COMPILATION_CACHE="false",
        JAX_PLATFORMS="cuda,cpu" if device == "cuda" else "cpu",
        NUMEXPR_MAX_THREADS=str(CORES),
        NUMEXPR_NUM_THREADS=str(CORES),
        TORCHINDUCTOR_CACHE_DIR=str(scratch / "inductor"),
        # Skips a minute of test compiles for the processor's vector instructions.
        TORCHINDUCTOR_VEC_ISA_OK="1",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )


def _compare(
    options: argparse.Namespace, scratch: Path, results: session.Results
) -> None:
    tarry = Tarry(options.tarry.absolute(), options.device, scratch)
    programs = [
        program
        for program in _programs(options.device, options.shrink)
        if not options.workloads or program.name in options.workloads
    ]
    if options.parts != ["peers"]:
        tarry.build()
    if "tarry" in options.parts:
        session.time_tarry(tarry, programs, "workloads", results)
    _configure_peers(options.device, scratch)
    workers = [
        Worker("bench.compare.tasks", options.timeout, options.device, scratch)
        for _ in range(options.workers)
    ]
    try:
        for peer in options.peers if "peers" in options.parts else []:
            # The other peers' first results are compared, so they get a quiet host.
            crew = workers if peer == "max-autotune" else workers[:1]
            session.time_peer(peer, programs, crew, results)
        if "check" in options.parts:
            session.check_tarry(tarry, programs, workers, results)
            results.log("Tarry's results are checked")
    finally:
        for worker in workers:
            worker.close()
    if "sweep" in options.parts:
        session.time_tarry(tarry, workloads.sweep(options.shrink), "sweep", results)


def main() -> None:
    options = _options()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    header = {
        "device": options.device,
        "cores": CORES,
        "shrink": options.shrink,
        "workers": options.workers,
    }
    results = session.Results(options.out, header)
    with TemporaryDirectory(
        prefix="tarry-compare-", ignore_cleanup_errors=True
    ) as name:
        _compare(options, Path(name), results)
    print(report.summary([results.data]))


if __name__ == "__main__":
    main()
