# The C interface, over the registry of operations.

cc_library(
    name = "c",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//visibility:public"],
    deps = [
        "//frontend:internal",
        "//frontend:tarry",
        "//frontend/program",
        "//frontend/registry",
        "//third_party:absl",
    ],
    # The shared library exports these functions, and calls few of them.
    alwayslink = True,
)
