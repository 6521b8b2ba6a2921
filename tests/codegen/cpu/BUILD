cc_library(
    name = "library",
    testonly = True,
    srcs = ["library.cc"],
    hdrs = ["library.h"],
    linkopts = ["-ldl"],
    deps = [
        "//codegen/cpu:options",
        "//third_party:absl",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "math_test",
    size = "medium",
    srcs = ["math_test.cc"],
    deps = [
        ":library",
        "//codegen/cpu:helpers",
        "//ir",
        "//tests/numerics:accuracy",
        "//third_party:absl",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "schedule_test",
    size = "medium",
    srcs = [
        "graph_check.cc",
        "graph_check.h",
        "schedule_test.cc",
    ],
    deps = [
        ":library",
        "//codegen",
        "//ir/reference",
        "//third_party:gtest_main",
    ],
)
