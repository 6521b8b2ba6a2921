load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "bundle_test",
    size = "large",
    srcs = glob(["*_test.py"]),
    data = glob(["*.tarry"]) + [
        "conftest.py",
        "format_1.py",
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
    data = glob(["*.tarry"]),
    deps = [
        "//frontend:internal",
        "//frontend:tarry",
        "//third_party:gtest_main",
        "//third_party:json",
    ],
)
