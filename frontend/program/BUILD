# Program text: a subset of Python over the registry of operations.

cc_library(
    name = "program",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//frontend:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//frontend:internal",
        "//frontend:public_headers",
        "//frontend/registry",
        "//third_party:absl",
    ],
)
