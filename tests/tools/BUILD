load("//tools:embed.bzl", "embed_text")
load("//tools:pytest.bzl", "pytest_test")

embed_text(
    name = "awkward_text",
    src = "awkward.txt",
    namespace = "tarry::test",
    symbol = "kAwkwardText",
)

cc_test(
    name = "embed_test",
    size = "small",
    srcs = ["embed_test.cc"],
    deps = [
        ":awkward_text",
        "//third_party:gtest_main",
    ],
)

pytest_test(
    name = "tools_test",
    size = "small",
    srcs = ["count_tests_test.py"],
    data = ["//tools:count_tests.py"],
)
