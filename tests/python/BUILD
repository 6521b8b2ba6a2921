# The Python package, as its users meet it.

load("//tools:pytest.bzl", "pytest_test")

[
    pytest_test(
        name = name,
        size = "medium",
        srcs = srcs,
        data = [
            "conftest.py",
            "//frontend/python:package",
        ] + data,
        env = {"PYTHONPATH": "frontend/python/site"},
    )
    for name, srcs, data in [
        (
            "module_test",
            glob(
                ["*_test.py"],
                exclude = ["wheel_test.py"],
            ),
            ["//:docs/python.md"],
        ),
        (
            "wheel_test",
            ["wheel_test.py"],
            [
                "//:LICENSE",
                "//:README.md",
                "//:pyproject.toml",
                "//package:wheel_hook.py",
            ],
        ),
    ]
]
