# The whole runtime, with the devices that this machine has.

package(default_visibility = [
    "//bench/runtime:__subpackages__",
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "runtime",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//runtime/cpu",
        "//runtime/cuda",
        "//runtime/dist",
        "//runtime/lazy",
        "//third_party:absl",
    ],
)
