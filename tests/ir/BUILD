cc_test(
    name = "ir_test",
    size = "small",
    srcs = [
        "index_test.cc",
        "simplify_test.cc",
    ],
    deps = [
        "//ir",
        "//third_party:gtest_main",
    ],
)
