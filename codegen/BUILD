# Graph and target in, plan out. Pure: no device, files or global state.

load("//tools:embed.bzl", "embed_text")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "plan",
    srcs = ["target.cc"],
    hdrs = [
        "plan.h",
        "target.h",
    ],
    deps = [
        "//ir",
        "//third_party:absl",
    ],
)

embed_text(
    name = "scalar_helpers",
    src = "device/scalar.cuh",
    namespace = "tarry::codegen",
    symbol = "kScalarHelpers",
)

# Kernel bodies, and what the schedules of both back ends share.
cc_library(
    name = "kernel",
    srcs = [
        "body_text.cc",
        "combine.cc",
        "cost.cc",
        "helper_library.cc",
        "kernel.cc",
        "kernel_copier.cc",
        "merge_reductions.cc",
        "transform.cc",
    ],
    hdrs = [
        "body_text.h",
        "code.h",
        "combine.h",
        "cost.h",
        "helper_library.h",
        "kernel.h",
        "kernel_copier.h",
        "schedule.h",
        "transform.h",
    ],
    deps = [
        ":plan",
        ":scalar_helpers",
        "//ir",
        "//third_party:absl",
    ],
)

cc_library(
    name = "codegen",
    srcs = [
        "buffers.cc",
        "buffers.h",
        "compile.cc",
        "group_order.cc",
        "group_order.h",
        "steps.cc",
        "steps.h",
    ],
    hdrs = ["compile.h"],
    deps = [
        ":plan",
        "//codegen/cuda",
        "//codegen/fusion",
        "//codegen/library",
        "//ir",
        "//third_party:absl",
    ],
)
