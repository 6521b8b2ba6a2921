# The tensor graph and index expressions. Pure: no device, files or global state.

package(default_visibility = [
    "//codegen:__subpackages__",
    "//frontend:__subpackages__",
    "//ir:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

# The public headers that the layers below the front end need too.
cc_library(
    name = "public_headers",
    hdrs = glob(["include/tarry/*.h"]),
    includes = ["include"],
)

cc_library(
    name = "ir",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    textual_hdrs = [
        "dtypes.def",
        "primitives.def",
    ],
    deps = [
        ":public_headers",
        "//third_party:absl",
    ],
)

filegroup(
    name = "header_files",
    srcs = glob(["include/tarry/*.h"]),
    visibility = [
        "//package:__pkg__",
        "//tests:__subpackages__",
    ],
)
