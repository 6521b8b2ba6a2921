# Describes the calls to libraries.

cc_library(
    name = "library",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//codegen:__subpackages__",
        "//frontend:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//codegen/plan",
        "//ir",
        "//third_party:absl",
    ],
)
