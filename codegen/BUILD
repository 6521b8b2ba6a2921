# Graph and target in, plan out. Pure: no device, files or global state.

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

cc_library(
    name = "codegen",
    hdrs = ["compile.h"],
    deps = [":plan"],
)
