load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "fusion_test",
    srcs = ["fusion_test.py"],
    data = [
        "//bench:workloads",
        "//frontend/cli:tarry",
    ],
)

cc_test(
    name = "in_place_test",
    size = "medium",
    srcs = [
        "in_place_test.cc",
        "scatter_test.cc",
    ],
    deps = [
        "//codegen",
        "//runtime",
        "//tests:gpu",
        "//tests/differential:cases",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "statements_test",
    size = "small",
    srcs = ["statements_test.cc"],
    deps = [
        "//codegen/loop",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "loops_test",
    size = "medium",
    srcs = ["loops_test.cc"],
    deps = [
        "//codegen",
        "//frontend:internal",
        "//frontend:tarry",
        "//ir/reference",
        "//tests/emulator",
        "//third_party:gtest_main",
    ],
)
