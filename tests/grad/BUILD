# On the CPU this uses the reference evaluator, which compiles nothing.
cc_test(
    name = "grad_test",
    size = "medium",
    srcs = ["transforms_test.cc"],
    deps = [
        "//frontend:internal",
        "//frontend:tarry",
        "//tests/frontend:fixture",
        "//third_party:gtest_main",
    ],
)
