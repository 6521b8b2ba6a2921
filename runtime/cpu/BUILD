# The CPU's back end: the system's compiler, OpenBLAS and pocketfft.

package(default_visibility = [
    "//bench/runtime:__subpackages__",
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "cpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen/cpu:options",
        "//codegen/library",
        "//runtime/device",
        "//third_party:absl",
        "//third_party:cblas_headers",
        "//third_party:pocketfft",
    ],
)
