load("//tools:embed.bzl", "embed_text")

embed_text(
    name = "numpy_backend_text",
    testonly = True,
    src = "numpy_backend.py",
    namespace = "tarry::differential",
    symbol = "kNumpyBackendText",
)

cc_test(
    name = "reference_test",
    size = "medium",
    srcs = ["reference_test.cc"],
    deps = [
        ":numpy_backend_text",
        "//ir/reference",
        "//tests/differential:cases",
        "//tests/differential:expectation",
        "//third_party:absl",
        "//third_party:gtest_main",
    ],
)
