import io
import os
import pickle
import resource
import signal

import ml_dtypes
import numpy as np
import pytest


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def round_trip(tarry, contents, text="x"):
    (tarry.folder / "my dätä.npy").write_bytes(contents)
    tarry("run", "-e", f"y = {text}", "x=my dätä.npy", "--out", "new/folder")
    return (tarry.folder / "new/folder/y.npy").read_bytes()


@pytest.mark.parametrize("code", "?bhilBHILefdFD")
def test_every_dtype_is_read_in_either_byte_order_and_saved_as_numpy_does(tarry, code):
    array = np.arange(6).reshape(2, 3).astype(code)
    assert round_trip(tarry, npy(array)) == npy(array)
    assert round_trip(tarry, npy(array.astype(f">{code}"))) == npy(array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (2, 3, 4)])
def test_versions_shapes_and_fortran_order_are_read(tarry, version, shape):
    array = np.random.default_rng(0).random(shape)
    assert round_trip(tarry, npy(np.array(array, order="F"), version)) == npy(array)


def test_bf16_travels_as_ml_dtypes_writes_it(tarry):
    array = np.array([1.5, -300], ml_dtypes.bfloat16)
    assert round_trip(tarry, npy(array), "x * 2") == npy(array + array)
    assert round_trip(tarry, npy(array.view("V2"))) == npy(array)


def test_any_byte_but_zero_is_true(tarry):
    array = np.array([0, 2, 255], np.uint8).view(bool)
    assert round_trip(tarry, npy(array), "astype(x, u8)") == npy(np.uint8([0, 1, 1]))


def test_a_header_from_another_writer_is_read(tarry):
    header = '{"shape":(2L,1L),"fortran_order":False,"descr":"=i2"}'
    saved = round_trip(tarry, with_header(header, b"\1\0\2\0"))
    assert saved == npy(np.int16([[1], [2]]))


def shaped(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


REFUSED = {
    "it is empty": b"",
    "not a .npy file": b"1,2,3\n4,5,6\n",
    "zip archive": b"PK\3\4" + bytes(30),
    "cut off in its header": npy(np.zeros(3))[:40],
    "takes 24 bytes, and it has 23": npy(np.zeros(3))[:-1],
    "takes 4000000000000000 bytes": shaped((10**15,)),
    "too large": shaped((2**40, 2**40)),
    "negative size": shaped((-1,)),
    "malformed": shaped((10**30,)),
    "version is 9": b"\x93NUMPY\x09\0" + bytes(30),
    "claims to be 4294967295 bytes": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "pickled": npy(np.array([None])),
    "structured": npy(np.zeros(2, "i4,f4")),
    "element type '<c32'": npy(np.zeros(2, np.clongdouble)),
    "pickled Python": pickle.dumps([1, 2]),
    "element type '<U1'": npy(np.array(["a"])),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_the_cause(tarry, cause):
    (tarry.folder / "bad.npy").write_bytes(REFUSED[cause])
    message = tarry("run", "-e", "x", "x=bad.npy", status=1).stderr
    assert "'bad.npy'" in message
    assert cause in message


def test_a_pipe_is_read(tarry):
    reader, writer = os.pipe()
    os.write(writer, npy(np.int8([1, 2])))
    os.close(writer)
    done = tarry("run", "-e", "x", "x=/dev/stdin", stdin=reader)
    os.close(reader)
    assert "[1 2]" in done.stdout


def test_a_failed_save_leaves_the_old_file_whole(tarry):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tarry.folder / "y.npy").write_bytes(b"old")
    arguments = ["run", "-e", "y = zeros(1000)", "--out", "."]
    done = tarry(*arguments, status=1, preexec_fn=limit_file_size)
    assert "cannot write './y.npy': File too large" in done.stderr
    assert [file.read_bytes() for file in tarry.folder.iterdir()] == [b"old"]
