# Groups of processes, and the libraries through which they exchange arrays.

package(default_visibility = [
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "dist",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//runtime/cache",
        "//runtime/device",
        "//third_party:absl",
    ],
)
