load("//tools:pytest.bzl", "pytest_test")

cc_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//frontend:tarry",
        "//frontend/program",
        "//tests:gpu",
        "//third_party:gtest",
    ],
)

# On the CPU this uses the reference evaluator, which compiles nothing.
cc_test(
    name = "api_test",
    size = "medium",
    srcs = [
        "agreement_test.cc",
        "api_test.cc",
        "mistakes_test.cc",
        "numerical_test.cc",
        "program_test.cc",
    ],
    deps = [
        ":fixture",
        "//frontend:tarry",
        "//frontend/cli:commands",
        "//frontend/program",
        "//frontend/registry",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "cases_test",
    size = "medium",
    srcs = ["cases_test.cc"],
    deps = [
        ":fixture",
        "//frontend:tarry",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "compile_test",
    size = "medium",
    srcs = [
        "compile_test.cc",
        "defaults_test.cc",
        "streams_test.cc",
    ],
    deps = [
        ":fixture",
        "//frontend:tarry",
        "//third_party:dlpack",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "planning_test",
    size = "medium",
    srcs = ["planning_test.cc"],
    deps = [
        "//codegen",
        "//frontend:internal",
        "//frontend:tarry",
        "//runtime",
        "//third_party:gtest_main",
    ],
)

pytest_test(
    name = "command_test",
    size = "medium",
    srcs = [
        "command_test.py",
        "files_test.py",
        "numpy_test.py",
    ],
    data = [
        "conftest.py",
        "//bench:workloads",
        "//examples",
        "//frontend/cli:tarry",
    ],
)

cc_test(
    name = "random_and_fuzz_test",
    size = "medium",
    srcs = [
        "fuzz_test.cc",
        "random_test.cc",
    ],
    deps = [
        ":fixture",
        "//frontend:internal",
        "//frontend:tarry",
        "//frontend/program",
        "//third_party:gtest_main",
    ],
)

cc_binary(
    name = "convert_archive",
    testonly = True,
    srcs = ["convert_archive.cc"],
    deps = ["//frontend:tarry"],
)

pytest_test(
    name = "archives_test",
    size = "medium",
    srcs = ["archives_test.py"],
    data = [
        "conftest.py",
        ":convert_archive",
        "//frontend/cli:tarry",
    ],
)

pytest_test(
    name = "examples_test",
    size = "medium",
    srcs = ["examples_test.py"],
    data = [
        "conftest.py",
        "//examples",
        "//frontend/cli:tarry",
    ],
)
