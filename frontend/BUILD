# The public C++ interface: arrays, their operations and files.

package(default_visibility = [
    "//frontend:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "tarry",
    visibility = ["//visibility:public"],
    deps = [
        ":internal",
        ":public_headers",
    ],
)

cc_library(
    name = "public_headers",
    hdrs = glob(["include/tarry/*.h"]),
    includes = ["include"],
    deps = ["//ir:public_headers"],
)

cc_library(
    name = "internal",
    srcs = glob([
        "*.cc",
        "bundle/*.cc",
        "dist/*.cc",
        "embed/*.cc",
        "grad/*.cc",
        "io/*.cc",
        "linalg/*.cc",
        "nn/*.cc",
        "ops/*.cc",
        "transforms/*.cc",
    ]),
    hdrs = glob([
        "*.h",
        "bundle/*.h",
        "dist/*.h",
        "embed/*.h",
        "grad/*.h",
        "io/*.h",
        "linalg/*.h",
        "nn/*.h",
        "ops/*.h",
        "transforms/*.h",
    ]),
    deps = [
        ":public_headers",
        "//codegen",
        "//codegen/library",
        "//codegen/plan",
        "//ir",
        "//ir/reference",
        "//runtime",
        "//third_party:absl",
        "//third_party:dlpack",
        "//third_party:json",
        "//third_party:xxhash",
        "//third_party:zlib",
    ],
    # The shared library exports these functions, and calls few of them.
    alwayslink = True,
)

filegroup(
    name = "header_files",
    srcs = glob(["include/tarry/*.h"]),
    visibility = [
        "//package:__pkg__",
        "//tests:__subpackages__",
    ],
)
