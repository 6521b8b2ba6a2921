# Built as C++17, the oldest standard that the public headers support.

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        copts = ["-std=c++17"],
        deps = ["//frontend:tarry"],
    )
    for name in [
        "layer_norm",
        "photograph",
    ]
]

filegroup(
    name = "examples",
    srcs = glob(["*.ta"]) + [
        "check.py",
        ":layer_norm",
        ":photograph",
    ],
    visibility = ["//tests:__subpackages__"],
)
