# Products fused with what is around them: tiled kernels, and blocks.

package(default_testonly = True)

cc_test(
    name = "chains_test",
    size = "large",
    srcs = [
        "chains_test.cc",
        "draw.cc",
        "draw.h",
        "judge.cc",
        "judge.h",
    ],
    deps = [
        "//codegen",
        "//ir",
        "//ir/reference",
        "//runtime",
        "//tests:gpu",
        "//tests/differential:cases",
        "//tests/differential:expectation",
        "//tests/emulator",
        "//third_party:absl",
        "//third_party:gtest_main",
    ],
)
