load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "fusion_test",
    srcs = ["fusion_test.py"],
    data = [
        "//bench:workloads",
        "//frontend/cli:tarry",
    ],
)
