"""Python tests, run by the pinned interpreter."""

def pytest_test(name, srcs, data = [], **kwargs):
    """Runs pytest on `srcs`, with the repository root on the import path.

    Args:
      name: The target's name.
      srcs: The test files.
      data: Modules, programs and other files that the tests use.
      **kwargs: Passed on to sh_test.
    """
    native.sh_test(
        name = name,
        srcs = ["//tools:run_pytest.sh"],
        args = ["$(rootpath %s)" % src for src in srcs],
        data = srcs + data,
        **kwargs
    )
