load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "compare_test",
    size = "medium",
    srcs = [
        "measure_test.py",
        "program_test.py",
        "report_test.py",
    ],
    data = [
        "unreliable_tasks.py",
        "//bench:workloads",
        "//bench/compare",
    ],
)
