# Finds what can be fused with matrix products, and makes tiled kernels or blocks.

cc_library(
    name = "chains",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//codegen:users"],
    deps = [
        "//codegen/cuda",
        "//codegen/fusion",
        "//codegen/graph",
        "//codegen/library",
        "//third_party:absl",
    ],
)
