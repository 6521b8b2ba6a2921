# Live nodes, devices, memory, caches and the plan executor.

package(default_visibility = [
    "//frontend:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "runtime",
    hdrs = glob(["**/*.h"]),
    deps = [
        "//codegen",
        "//codegen:plan",
        "//ir",
        "//third_party:absl",
    ],
)
