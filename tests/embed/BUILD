cc_test(
    name = "embed_test",
    size = "medium",
    srcs = [
        "buffers_test.cc",
        "memory.h",
        "user_code_test.cc",
    ],
    deps = [
        "//codegen",
        "//frontend:internal",
        "//frontend:tarry",
        "//runtime",
        "//tests/frontend:fixture",
        "//third_party:dlpack",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "mock_host_test",
    size = "medium",
    srcs = [
        "mock_devices_test.cc",
        "mock_host_test.cc",
    ],
    deps = [
        "//frontend:tarry",
        "//runtime",
        "//tests/frontend:fixture",
        "//tests/runtime:mock_cuda",
        "//tests/runtime:support",
        "//third_party:dlpack",
        "//third_party:gtest_main",
    ],
)
