# The kernels of both back ends that multiply by a sparse matrix.

load("//tools:embed.bzl", "embed_text")

TEXTS = {
    "common": "inc",
    "cpu": "inc",
    "matrix": "cuh",
    "vector": "cuh",
}

[
    embed_text(
        name = name + "_text",
        src = "device/%s.%s" % (name, extension),
        namespace = "tarry::codegen::sparse",
        symbol = "k%sText" % name.title(),
    )
    for name, extension in TEXTS.items()
]

cc_library(
    name = "sparse",
    srcs = ["sparse.cc"],
    hdrs = ["sparse.h"],
    visibility = ["//codegen:__subpackages__"],
    deps = [":%s_text" % name for name in TEXTS] + [
        "//codegen/cpu:helpers",
        "//codegen/cuda",
        "//codegen/kernel",
        "//codegen/text",
        "//third_party:absl",
    ],
)
