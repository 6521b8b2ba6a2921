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

PROGRAMS = [
    "conjugate_gradient",
    "digits",
    "fit_simulation",
    "gaussian_process",
    "kalman_filters",
    "kmeans",
    "layer_norm",
    "ode_ensemble",
    "option_price",
    "per_example_gradients",
    "photograph",
    "spectral_flow",
    "wave",
]

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        copts = ["-std=c++17"],
        deps = ["//frontend:tarry"],
    )
    for name in PROGRAMS
]

filegroup(
    name = "examples",
    srcs = glob(["*.ta"]) + ["check.py"] + PROGRAMS,
    visibility = ["//tests:__subpackages__"],
)

exports_files([
    "attention.ta",
    "cuda_host.cu",
    "softmax.c",
])
