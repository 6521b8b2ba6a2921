# The installed package and the C interface, as their users meet them.

load("//tools:pytest.bzl", "pytest_test")

pytest_test(
    name = "package_test",
    size = "medium",
    srcs = ["package_test.py"],
    data = [
        "//examples:cuda_host.cu",
        "//examples:softmax.c",
        "//frontend:header_files",
        "//package:tree",
    ],
    tags = ["unsanitized"],
)

cc_test(
    name = "c_api_test",
    size = "small",
    srcs = ["c_api_test.cc"],
    deps = [
        "//frontend/c",
        "//third_party:gtest_main",
    ],
)
