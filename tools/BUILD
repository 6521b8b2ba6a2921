exports_files([
    "count_tests.py",
    "reference.py",
    "run_pytest.sh",
])

filegroup(
    name = "installer",
    srcs = [
        "install",
        "setup.sh",
    ] + glob(["environments/*"]),
    visibility = ["//tests:__subpackages__"],
)
