# The runtime's benchmarks. See docs/compile.md.

cc_binary(
    name = "overheads",
    srcs = [
        "overheads.cc",
        "timing.h",
    ],
    deps = [
        "//frontend:tarry",
        "//runtime",
    ],
)

cc_binary(
    name = "transformer",
    srcs = [
        "timing.h",
        "transformer.cc",
    ],
    deps = ["//frontend:tarry"],
)

cc_binary(
    name = "resnet",
    srcs = [
        "resnet.cc",
        "timing.h",
    ],
    deps = [
        "//examples/models:resnet",
        "//frontend:tarry",
        "//third_party:absl",
    ],
)
