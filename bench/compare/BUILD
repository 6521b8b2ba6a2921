filegroup(
    name = "compare",
    srcs = glob(["*.py"]),
    visibility = ["//tests/bench:__pkg__"],
)
