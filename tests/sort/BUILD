load("//tools:pytest.bzl", "pytest_test")

cc_test(
    name = "kernels_test",
    size = "medium",
    srcs = ["kernels_test.cc"],
    deps = [
        "//codegen",
        "//ir",
        "//runtime",
        "//tests:gpu",
        "//tests/emulator",
        "//third_party:gtest_main",
    ],
)

pytest_test(
    name = "functions_test",
    size = "medium",
    srcs = ["functions_test.py"],
    data = ["//frontend/cli:tarry"],
)
