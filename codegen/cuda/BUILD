# The CUDA schedules: a kernel body in, CUDA text and its launch out.

load("//tools:embed.bzl", "embed_text")

HELPERS = [
    "atomic",
    "base",
    "combiners",
    "fragments",
    "memory",
    "mma",
    "rings",
    "scan",
    "selection",
    "team",
]

[
    embed_text(
        name = helper + "_helpers",
        src = "device/%s.cuh" % helper,
        namespace = "tarry::codegen::cuda",
        symbol = "k%sHelpers" % helper.capitalize(),
    )
    for helper in HELPERS
]

cc_library(
    name = "cuda",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [":%s_helpers" % helper for helper in HELPERS] + [
        "//codegen/kernel",
        "//codegen/text",
        "//third_party:absl",
    ],
)
