cc_library(
    name = "gpu",
    testonly = True,
    hdrs = ["gpu.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//third_party:gtest"],
)
