# The Python package, as its users meet it.

load("//tools:pytest.bzl", "pytest_test")

PACKAGE = [
    "conftest.py",
    "//frontend/python:package",
]

ENV = {"PYTHONPATH": "frontend/python/site"}

pytest_test(
    name = "module_test",
    size = "large",
    srcs = glob(["*_test.py"]),
    data = PACKAGE + [
        "first_in_capture.py",
        "//:docs/python.md",
    ],
    env = ENV,
    tags = ["unsanitized"],
)

[
    pytest_test(
        name = name + "_test",
        size = "large",
        srcs = srcs,
        data = PACKAGE + ["numerical/matrices.py"],
        env = ENV | env,
        tags = ["unsanitized"],
    )
    for name, srcs, env in [
        (
            "numerical",
            glob(["numerical/*_test.py"]),
            {},
        ),
        (
            "derivatives",
            ["numerical/derivatives.py"],
            {"TARRY_CPU": "reference"},
        ),
        (
            "libraries",
            ["numerical/libraries.py"],
            {"SCIPY_ARRAY_API": "1"},
        ),
    ]
]

# These two need more than the package, and so are named apart from the rest.
pytest_test(
    name = "streams_test",
    size = "small",
    srcs = ["on_mock_driver.py"],
    data = PACKAGE + [
        ":mock_driver.so",
        "//tests/bundle:stored",
    ],
    env = ENV,
    tags = ["unsanitized"],
)

pytest_test(
    name = "wheel_test",
    size = "medium",
    srcs = ["from_wheel.py"],
    data = PACKAGE + [
        "//:LICENSE",
        "//:README.md",
        "//:pyproject.toml",
        "//package:build_extension",
        "//package:wheel_hook.py",
        "//tests/package:installed",
    ],
    env = ENV,
    tags = ["unsanitized"],
)

cc_binary(
    name = "mock_driver.so",
    testonly = True,
    srcs = ["mock_driver.cc"],
    linkshared = True,
    deps = [
        "//tests/runtime:mock_cuda",
        "//third_party:gtest",
    ],
)
