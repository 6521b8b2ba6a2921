"""Starts jobs whose processes talk only to each other, on this machine."""

import os
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import tarry as ta

SECONDS = 500


@dataclass(frozen=True)
class Job:
    device: str
    size: int
    cache: Path

    def run(self, *command, **variables):
        """What the processes printed, and whether all succeeded."""
        shared = {
            "TARRY_DEVICE": self.device,
            "TARRY_CACHE_DIR": str(self.cache),
            "TARRY_DIST_TIMEOUT": "120",
        }
        start = self._over_mpi if self.device == "cpu" else self._over_nccl
        processes = [
            subprocess.Popen(
                [*launcher, *map(str, command)],
                env=os.environ | shared | own | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for launcher, own in start()
        ]
        try:
            text = "".join(p.communicate(timeout=SECONDS)[0] for p in processes)
        finally:
            for process in processes:
                process.terminate()
        return text, all(process.returncode == 0 for process in processes)

    def _over_mpi(self):
        if "TARRY_TEST_MPI" not in os.environ:
            pytest.skip("TARRY_TEST_MPI does not name an MPI")
        folder = Path(os.environ["TARRY_TEST_MPI"])
        libraries = f"{os.environ.get('TARRY_LIBRARY_PATH', '')}:{folder}/lib"
        options = ["-launcher", "fork", "-localhost", "127.0.0.1"]
        own = {"TARRY_LIBRARY_PATH": libraries, "UCX_TLS": "posix,self"}
        return [([folder / "bin/mpiexec", *options, "-n", str(self.size)], own)]

    def _over_nccl(self):
        """As torchrun would. NCCL shares a GPU only among different machines."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            free = probe.getsockname()[1]
        shared = {
            "WORLD_SIZE": str(self.size),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(free - 1),
            "NCCL_SOCKET_IFNAME": "lo",
            "NCCL_IB_DISABLE": "1",
        }
        return [
            ([], shared | {"RANK": str(rank), "NCCL_HOSTID": f"rank{rank}"})
            for rank in range(self.size)
        ]


@pytest.fixture(scope="session")
def job_of(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache") / "tarry"

    def make(device, size):
        if device == "cuda" and len(ta.devices()) == 1:
            assert os.environ.get("TARRY_REQUIRE_GPU") != "1", "no GPU"
            pytest.skip("no GPU")
        return Job(device, size, cache)

    return make


@pytest.fixture(
    scope="session",
    params=[("cpu", 2), ("cpu", 4), ("cuda", 2)],
    ids=lambda job: f"{job[0]}{job[1]}",
)
def job(request, job_of):
    return job_of(*request.param)


@pytest.fixture(params=["cpu", "cuda"])
def pair(request, job_of):
    return job_of(request.param, 2)
