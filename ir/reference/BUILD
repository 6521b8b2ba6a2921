# The plain evaluator: the tests' oracle, and the back end of last resort.

package(default_visibility = [
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "reference",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//ir",
        "//third_party:absl",
    ],
)
