# The scattering kernels of both back ends.

load("//tools:embed.bzl", "embed_text")

embed_text(
    name = "atomic_helpers",
    src = "atomic.cuh",
    namespace = "tarry::codegen",
    symbol = "kAtomicHelpers",
)

cc_library(
    name = "scatter",
    srcs = [
        "cpu.cc",
        "cuda.cc",
        "scatter.cc",
    ],
    hdrs = ["scatter.h"],
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":atomic_helpers",
        "//codegen:kernel",
        "//codegen/cpu",
        "//codegen/cuda",
        "//codegen/sort",
        "//third_party:absl",
    ],
)
