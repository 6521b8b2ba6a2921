# Several processes: over MPI on the CPU, and over NCCL on one GPU.

load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "dist_test",
    size = "large",
    srcs = glob(["*_test.py"]),
    data = [
        "cases.py",
        "conftest.py",
        "failures.py",
        ":from_cpp",
        "//examples",
        "//frontend/python:package",
    ],
    env = {"PYTHONPATH": "frontend/python/site"},
    env_inherit = ["TARRY_TEST_MPI"],
    tags = ["unsanitized"],
)

cc_binary(
    name = "from_cpp",
    testonly = True,
    srcs = ["from_cpp.cc"],
    copts = ["-std=c++17"],
    deps = [
        "//frontend:tarry",
        "//frontend/c",
    ],
)
