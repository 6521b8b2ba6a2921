# Published networks. Built as C++17, like the other examples.

package(default_visibility = [
    "//bench:__subpackages__",
    "//examples:__subpackages__",
    "//tests:__subpackages__",
])

COPTS = ["-std=c++17"]

cc_library(
    name = "weights",
    hdrs = ["weights.h"],
    deps = ["//frontend:tarry"],
)

cc_library(
    name = "arguments",
    hdrs = ["arguments.h"],
    deps = ["//frontend:tarry"],
)

cc_library(
    name = "resnet",
    srcs = ["resnet.cc"],
    hdrs = ["resnet.h"],
    copts = COPTS,
    deps = [
        ":weights",
        "//frontend:tarry",
    ],
)

cc_binary(
    name = "classify",
    srcs = ["classify.cc"],
    copts = COPTS,
    deps = [
        ":arguments",
        ":resnet",
        "//examples:image",
        "//frontend:tarry",
    ],
)

cc_binary(
    name = "generate",
    srcs = [
        "generate.cc",
        "gpt2.cc",
        "gpt2.h",
        "tokenizer.cc",
        "tokenizer.h",
    ],
    copts = COPTS,
    deps = [
        ":arguments",
        ":weights",
        "//frontend:tarry",
        "//third_party:json",
        "//third_party:pcre2",
    ],
)

cc_binary(
    name = "style_transfer",
    srcs = ["style_transfer.cc"],
    copts = COPTS,
    deps = [
        ":arguments",
        ":resnet",
        "//examples:image",
        "//frontend:tarry",
    ],
)
