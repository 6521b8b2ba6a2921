# Runs CUDA plans on the host.

load("//tools:embed.bzl", "embed_text")

package(default_testonly = True)

# The runner is built when a test starts, by the compiler that builds the
# kernels, since both must use one version of the sanitizers.
RUNNER_TEXTS = {
    "builtins_text": ("runner/builtins.h", "kBuiltinsText"),
    "grid_header_text": ("runner/grid.h", "kGridHeaderText"),
    "grid_text": ("runner/grid.cc", "kGridText"),
    "job_text": ("runner/job.h", "kJobText"),
    "main_text": ("runner/main.cc", "kMainText"),
    "prelude_text": ("runner/prelude.h", "kPreludeText"),
    "tensor_cores_text": ("runner/tensor_cores.cc", "kTensorCoresText"),
}

[
    embed_text(
        name = name,
        testonly = True,
        src = src,
        namespace = "tarry::emulator",
        symbol = symbol,
    )
    for name, (src, symbol) in RUNNER_TEXTS.items()
]

# Nothing links this. It makes a mistake in the runner fail the build, where it
# would otherwise make tests skip.
cc_library(
    name = "runner",
    srcs = glob(["runner/*"]),
    linkstatic = True,
)

cc_library(
    name = "emulator",
    srcs = [
        "emulator.cc",
        "runner/job.h",
        "toolchain.cc",
        "toolchain.h",
    ],
    hdrs = ["emulator.h"],
    visibility = ["//tests:__subpackages__"],
    deps = RUNNER_TEXTS.keys() + [
        "//codegen/library",
        "//codegen/plan",
        "//ir",
        "//third_party:absl",
    ],
)

cc_test(
    name = "emulator_test",
    size = "medium",
    srcs = ["emulator_test.cc"],
    deps = [
        ":emulator",
        "//codegen/plan",
        "//ir",
        "//third_party:absl",
        "//third_party:gtest_main",
    ],
)
