load("//tools:embed.bzl", "embed_text")
load("//tools:pytest.bzl", "pytest_test")

embed_text(
    name = "cases_text",
    src = "cases.txt",
    namespace = "tarry::test",
    symbol = "kCases",
)

embed_text(
    name = "nn_cases_text",
    src = "nn_cases.txt",
    namespace = "tarry::test",
    symbol = "kNnCases",
)

cc_library(
    name = "cases",
    testonly = True,
    srcs = ["cases.cc"],
    hdrs = ["cases.h"],
    deps = [
        ":cases_text",
        ":nn_cases_text",
        "//frontend:tarry",
        "//frontend/program",
    ],
)

# On the CPU this uses the reference evaluator, which compiles nothing. On a GPU it
# compiles for a quarter of an hour.
cc_test(
    name = "grad_test",
    size = "medium",
    timeout = "eternal",
    srcs = [
        "control_test.cc",
        "differences_test.cc",
        "plans_test.cc",
        "points_test.cc",
        "transforms_test.cc",
    ],
    deps = [
        ":cases",
        "//codegen",
        "//frontend:internal",
        "//frontend:tarry",
        "//runtime",
        "//tests/frontend:fixture",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "compiled_test",
    size = "medium",
    srcs = ["compiled_test.cc"],
    deps = [
        ":cases",
        "//tests/frontend:fixture",
        "//third_party:gtest_main",
    ],
)

cc_binary(
    name = "save_gradients",
    testonly = True,
    srcs = ["save_gradients.cc"],
    deps = [":cases"],
)

pytest_test(
    name = "pytorch_test",
    size = "medium",
    srcs = ["pytorch_test.py"],
    data = [
        "cases.txt",
        "nn_cases.txt",
        ":save_gradients",
    ],
)

pytest_test(
    name = "digits_test",
    size = "medium",
    srcs = ["digits_test.py"],
    data = ["//examples"],
)
