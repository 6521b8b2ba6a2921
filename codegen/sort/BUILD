# The sorting kernels of both back ends.

cc_library(
    name = "sort",
    srcs = ["sort.cc"],
    hdrs = ["sort.h"],
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//codegen:kernel",
        "//third_party:absl",
    ],
)
