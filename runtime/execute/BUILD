# Plans a graph, loads its kernels, and runs or replays it.

package(default_visibility = [
    "//bench/runtime:__subpackages__",
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "execute",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen",
        "//codegen/library",
        "//ir/reference",
        "//runtime/device",
        "//runtime/dist",
        "//third_party:absl",
    ],
)
