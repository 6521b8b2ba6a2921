# The Python package: an extension module over the registry, and tarry/.

cc_binary(
    name = "core.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    additional_linker_inputs = ["exports.map"],
    linkopts = ["-Wl,--version-script=$(location exports.map)"],
    linkshared = True,
    deps = [
        "//frontend:internal",
        "//frontend:tarry",
        "//frontend/program",
        "//frontend/registry",
        "//third_party:absl",
        "//third_party:dlpack",
        "//third_party:nanobind",
    ],
)

SOURCES = glob([
    "tarry/**/*.py",
    "tarry/**/*.pyi",
    "tarry/*.typed",
])

# A folder to put on PYTHONPATH: bazel-bin/frontend/python/site.
genrule(
    name = "package",
    srcs = SOURCES + [":core.so"],
    outs = ["site/" + name for name in SOURCES] + ["site/tarry/_core/__init__.abi3.so"],
    cmd = " && ".join(
        ["cp $(location %s) $(RULEDIR)/site/%s" % (name, name) for name in SOURCES] + [
            "cp $(location :core.so) $(RULEDIR)/site/tarry/_core/__init__.abi3.so",
        ],
    ),
    visibility = ["//tests:__subpackages__"],
)
