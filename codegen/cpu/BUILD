# The CPU back end's schedules, and the helpers that their text calls.

package(default_visibility = [
    "//codegen:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
)
