filegroup(
    name = "workloads",
    srcs = glob(["workloads/**/*.ta"]),
    visibility = ["//tests:__subpackages__"],
)
