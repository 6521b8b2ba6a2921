# Decides which nodes share a kernel, and lowers each group to a kernel body.

cc_library(
    name = "fusion",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//codegen/cpu",
        "//codegen/cuda",
        "//codegen/graph",
        "//codegen/kernel",
        "//codegen/library",
        "//codegen/scatter",
        "//codegen/sort",
        "//codegen/sparse",
        "//third_party:absl",
    ],
)
