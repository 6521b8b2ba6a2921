load("//tools:pytest.bzl", "pytest_test")

filegroup(
    name = "stored",
    srcs = glob(["*.tarry"]),
    visibility = ["//tests:__subpackages__"],
)

pytest_test(
    name = "bundle_test",
    size = "large",
    srcs = glob(["*_test.py"]),
    data = [
        "conftest.py",
        "format_1.py",
        ":stored",
        "//frontend/cli:tarry",
        "//frontend/python:package",
    ],
    env = {"PYTHONPATH": "frontend/python/site"},
    tags = ["unsanitized"],
)

cc_test(
    name = "reader_test",
    size = "medium",
    srcs = ["reader_test.cc"],
    data = [":stored"],
    deps = [
        "//frontend:internal",
        "//frontend:tarry",
        "//third_party:gtest_main",
        "//third_party:json",
    ],
)
