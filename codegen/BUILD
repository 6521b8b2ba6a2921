# Graph and target in, plan out. Pure: no device, files or global state.

package(default_visibility = [":users"])

package_group(
    name = "users",
    packages = [
        "//codegen/...",
        "//frontend/...",
        "//runtime/...",
        "//tests/...",
    ],
)

cc_library(
    name = "codegen",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen/chains",
        "//codegen/fusion",
        "//codegen/graph",
        "//codegen/plan",
        "//codegen/plan:assembly",
        "//third_party:absl",
    ],
)
