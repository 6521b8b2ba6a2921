exports_files([
    "count_tests.py",
    "run_pytest.sh",
])
