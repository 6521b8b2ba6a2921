# A GPU's back end: the driver, NVRTC and NVIDIA's libraries.

package(default_visibility = [
    "//bench/runtime:__subpackages__",
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "cuda",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen/library",
        "//runtime/device",
        "//third_party:absl",
        "//third_party:cuda_headers",
        "//third_party:cudnn_headers",
    ],
)
