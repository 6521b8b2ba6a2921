import io
import json
import os
import resource
import signal
import struct
import subprocess
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

CONVERT = Path("tests/frontend/convert_archive").absolute()
RNG = np.random.default_rng(0)
ARRAYS = {
    **{f"type {c}": np.arange(6).reshape(2, 3).astype(c) for c in "?bhilBHILefd"},
    "complex": np.complex64([1 + 2j, 3 - 4j]),
    "rank 0": np.array(2.5),
    "empty": np.zeros((3, 0, 2), np.int16),
    'a/b "größe" 大小.npy': np.uint8([7]),
    "noise": RNG.random(100_000),
    "flat": np.zeros(1_000_000, np.int8),
}


def convert(source, how, target, status=0, **options):
    done = subprocess.run(
        [CONVERT, source, how, target],
        env={**os.environ, "TARRY_DEVICE": "cpu", "TARRY_CPU": "reference"},
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def read(path):
    if path.suffix == ".safetensors":
        return safetensors.numpy.load_file(path)
    with np.load(path) as archive:
        assert archive.zip.testzip() is None
        return dict(archive)


def assert_same(got, expected):
    assert sorted(got) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(got[name], array, name, strict=True)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return stream.getvalue()


WRITERS = {
    "savez": lambda file, arrays: np.savez(file, **arrays),
    "savez_compressed": lambda file, arrays: np.savez_compressed(file, **arrays),
    "save_safetensors": lambda file, arrays: file.write(safetensors.numpy.save(arrays)),
}


@pytest.mark.parametrize("arrays", [ARRAYS, {}], ids=["many", "none"])
@pytest.mark.parametrize("ours", WRITERS)
@pytest.mark.parametrize("theirs", WRITERS)
def test_what_one_side_writes_the_other_reads(tmp_path, theirs, ours, arrays):
    with open(tmp_path / "no suffix", "wb") as file:
        WRITERS[theirs](file, arrays)
    target = tmp_path / ("ö.safetensors" if ours == "save_safetensors" else "ö.npz")
    convert(tmp_path / "no suffix", ours, target)
    assert_same(read(target), arrays)
    if ours == "savez_compressed":
        assert target.stat().st_size < 900_000


def test_a_npz_may_hold_fortran_order_big_endian_and_c128(tmp_path):
    arrays = {"f": RNG.random((2, 3, 4)), "z": np.array([1 + 2j, 3 - 4j])}
    odd = {"f": np.asfortranarray(arrays["f"]), "z": arrays["z"].astype(">c16")}
    np.savez_compressed(tmp_path / "a.npz", **odd)
    convert(tmp_path / "a.npz", "savez", tmp_path / "b.npz")
    assert_same(read(tmp_path / "b.npz"), arrays)
    message = convert(tmp_path / "a.npz", "save_safetensors", tmp_path / "c", status=1)
    assert "'z' is c128" in message


def test_a_zip_from_another_writer_is_read(tmp_path):
    class Unseekable(io.BytesIO):
        def tell(self):
            raise OSError

    stream = Unseekable()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"streamed, so sizes follow the data"
        archive.writestr("x.npy", npy(np.arange(3)))
        archive.writestr("README", "not an array")
        archive.writestr("__MACOSX/._x.npy", "attributes")
    (tmp_path / "a.zip").write_bytes(stream.getvalue())
    convert(tmp_path / "a.zip", "savez", tmp_path / "b.npz")
    assert_same(read(tmp_path / "b.npz"), {"x": np.arange(3)})


def test_safetensors_keep_bf16_metadata_and_alignment(tmp_path):
    arrays = {"a": np.uint8([1]), "b": np.array([1.5, -3], ml_dtypes.bfloat16)}
    arrays["c"] = np.array([0.1])
    metadata = {"format": "pt", "é": '"\n'}
    safetensors.numpy.save_file(arrays, tmp_path / "a", metadata)
    convert(tmp_path / "a", "save_safetensors", tmp_path / "b")
    with safetensors.safe_open(tmp_path / "b", "np") as file:
        assert file.metadata() == metadata
        assert_same({name: file.get_tensor(name) for name in arrays}, arrays)
    contents = (tmp_path / "b").read_bytes()
    assert contents.index(arrays["c"].tobytes()) % 8 == 0


def test_the_command_line_takes_arrays_of_archives(tarry):
    np.savez(tarry.folder / "a:b.npz", x=[1], y=[20], pickled=np.array([None]))
    safetensors.numpy.save_file({"h.0:w": np.array([300])}, tarry.folder / "m.st")
    inputs = ["x=a:b.npz", "u=a:b.npz:y", "v=m.st", "w=m.st:h.0:w"]
    assert "[621]" in tarry("run", "-e", "x + u + v + w", *inputs).stdout
    plan = tarry("explain", "-e", "x + u + v + w", *inputs, "--json").stdout
    assert json.loads(plan)["minimum_bytes"] == 40
    for given, cause in {
        "a:b.npz": "it has 'pickled', 'x', 'y'; name the one",
        "a:b.npz:z": "'z' from 'a:b.npz': there is no such array",
        "a:b.npz:pickled": "pickled Python objects",
    }.items():
        assert cause in tarry("run", "-e", "q", f"q={given}", status=1).stderr


def patched(contents, marker, offset, data):
    start = contents.index(marker) + offset
    return contents[:start] + data + contents[start + len(data) :]


def tensors(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="F32", shape=(1,), ends=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": ends}


MEMBER = {"x.npy": npy(np.arange(100))}
STORED = zipped(MEMBER)
DEFLATED = zipped(MEMBER, zipfile.ZIP_DEFLATED)
HUGE = b"\xfe\xff\xff\xff"
REFUSED = {
    "cut off before its directory": STORED[:-30],
    "does not match its checksum": patched(STORED, b"NUMPY", 200, b"\xff"),
    "does not decompress": patched(DEFLATED, b"x.npy", 5, b"\x07"),
    "claims 4294967294 bytes from": patched(DEFLATED, b"PK\1\2", 24, HUGE),
    "claims more than the file holds": patched(STORED, b"PK\1\2", 20, HUGE),
    "takes 800 bytes, and it has 799": zipped({"x.npy": MEMBER["x.npy"][:-1]}),
    "encrypted": patched(STORED, b"PK\1\2", 8, b"\1"),
    "zip method 12": zipped(MEMBER, zipfile.ZIP_BZIP2),
    "PyTorch": zipped({"model/data.pkl": b"\x80"}),
    "structured": zipped({"x.npy": npy(np.zeros(2, "i4,f4"))}),
    "cut off in its header": tensors({"x": entry()})[:20],
    "header claims to be 1099511627776": struct.pack("<Q", 2**40) + b"{}",
    "Git LFS": b"version https://example.org/spec/v1\n",
    "header is malformed": tensors(b'{"x":' + b"[" * 100_000),
    "entry for 'x' is malformed": tensors({"x": entry(shape=[-1])}, bytes(4)),
    "ends at byte 4 of the data, and it has 3": tensors({"x": entry()}, bytes(3)),
    "overlaps": tensors({"x": entry(), "y": entry()}, bytes(8)),
    "header gives it 4": tensors({"x": entry(shape=[10**12])}, bytes(4)),
    "too large": tensors({"x": entry(shape=[2**40, 2**40])}, bytes(4)),
    "element type 'F8_E8M0'": tensors({"x": entry("F8_E8M0", [4])}, bytes(4)),
    "table of strings": tensors({"__metadata__": {"a": 1}}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_archive_is_refused_with_the_cause(tarry, cause):
    name = "bad.npz" if REFUSED[cause].startswith(b"PK") else "bad.safetensors"
    (tarry.folder / name).write_bytes(REFUSED[cause])
    message = tarry("run", "-e", "x", f"x={name}", status=1).stderr
    assert f"'{name}'" in message
    assert cause in message


@pytest.mark.parametrize("how", WRITERS)
def test_a_failed_save_leaves_the_old_archive_whole(tmp_path, how):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    path = tmp_path / "a.npz"
    np.savez(path, **ARRAYS)
    message = convert(path, how, path, status=1, preexec_fn=limit_file_size)
    assert "File too large" in message
    assert list(tmp_path.iterdir()) == [path]
    assert_same(read(path), ARRAYS)
