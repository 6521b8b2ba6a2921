exports_files([
    "LICENSE",
    "README.md",
    "docs/python.md",
    "pyproject.toml",
])
