# Rewrites of the graph before fusion: layouts, epilogues, products and reductions.

package(default_visibility = ["//codegen:users"])

cc_library(
    name = "graph",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen/kernel",
        "//codegen/library",
        "//third_party:absl",
    ],
)
