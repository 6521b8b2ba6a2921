exports_files([
    "count_tests.py",
    "reference.py",
    "run_pytest.sh",
])
