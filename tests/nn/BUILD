load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "nn_test",
    size = "medium",
    srcs = [
        "errors_test.py",
        "models_test.py",
        "plans_test.py",
        "values_test.py",
    ],
    data = [
        "cases.py",
        "harness.py",
        "numpy_nn.py",
        "numpy_spatial.py",
        "torch_nn.py",
        "//examples/models:classify",
        "//examples/models:generate",
        "//examples/models:style_transfer",
        "//frontend/cli:tarry",
    ],
)

cc_test(
    name = "behaviour_test",
    size = "medium",
    srcs = [
        "behaviour_test.cc",
        "nests_test.cc",
    ],
    deps = [
        "//examples:image",
        "//frontend:tarry",
        "//tests/frontend:fixture",
        "//third_party:gtest_main",
    ],
)
