# Built as C++17, the oldest standard that the public headers support.

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        copts = ["-std=c++17"],
        deps = ["//frontend:tarry"],
    )
    for name in [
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
        ":kmeans",
        ":layer_norm",
        ":option_price",
        ":photograph",
        ":wave",
    ],
    visibility = ["//tests:__subpackages__"],
)
