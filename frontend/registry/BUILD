# The public operations by name, with arguments typed at run time.

cc_library(
    name = "registry",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//frontend:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//frontend:internal",
        "//frontend:public_headers",
        "//ir/reference",
        "//third_party:absl",
    ],
)
