cc_library(
    name = "accuracy",
    testonly = True,
    srcs = ["accuracy.cc"],
    hdrs = ["accuracy.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//ir",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "numerics_test",
    size = "medium",
    srcs = ["numerics_test.cc"],
    deps = [
        ":accuracy",
        "//runtime",
        "//tests:gpu",
        "//third_party:gtest_main",
    ],
)
