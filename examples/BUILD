# Built as C++17, the oldest standard that the public headers support.

cc_library(
    name = "image",
    srcs = ["image.cc"],
    hdrs = ["image.h"],
    copts = ["-std=c++17"],
    visibility = [
        ":__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//frontend:tarry",
        "//third_party:jpeg",
        "//third_party:png",
    ],
)

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        copts = ["-std=c++17"],
        deps = ["//frontend:tarry"],
    )
    for name in [
        "digits",
        "kmeans",
        "layer_norm",
        "option_price",
        "photograph",
        "wave",
    ]
]

filegroup(
    name = "examples",
    srcs = glob(["*.ta"]) + [
        "check.py",
        ":digits",
        ":kmeans",
        ":layer_norm",
        ":option_price",
        ":photograph",
        ":wave",
    ],
    visibility = ["//tests:__subpackages__"],
)

exports_files([
    "cuda_host.cu",
    "softmax.c",
])
