# The installed package and the C interface, as their users meet them.

load("//tools:pytest.bzl", "pytest_test")

INSTALLED = [
    "conftest.py",
    ":installed",
    "//package:tree",
]

filegroup(
    name = "installed",
    srcs = [
        "installed.py",
        "//tools:installer",
    ],
    visibility = ["//tests/python:__pkg__"],
)

pytest_test(
    name = "docs_test",
    size = "medium",
    srcs = ["docs_test.py"],
    data = INSTALLED + [
        "//:manual",
        "//bench:workloads",
        "//examples:attention.ta",
        "//frontend/python:package",
        "//tools:reference.py",
    ],
    tags = ["unsanitized"],
)

pytest_test(
    name = "interface_test",
    size = "small",
    srcs = ["interface_test.py"],
    data = INSTALLED + glob(["interface/*"]) + ["//frontend/python:package"],
    tags = ["unsanitized"],
)

pytest_test(
    name = "package_test",
    size = "medium",
    srcs = ["package_test.py"],
    data = INSTALLED + [
        "//examples:cuda_host.cu",
        "//examples:softmax.c",
        "//frontend:header_files",
    ],
    tags = ["unsanitized"],
)

cc_test(
    name = "c_api_test",
    size = "small",
    srcs = ["c_api_test.cc"],
    deps = [
        "//frontend/c",
        "//third_party:gtest_main",
    ],
)
