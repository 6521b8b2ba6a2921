# The torch.compile back end, against eager PyTorch.

load("//tools:pytest.bzl", "pytest_test")

# Compiling the kernels of some hundreds of small graphs would take minutes.
INTERPRETED = {"TARRY_CPU": "reference"}

[
    pytest_test(
        name = name,
        size = "enormous" if tags else "large",
        srcs = srcs,
        data = [
            "cases.py",
            "comparing.py",
            "conftest.py",
            "kit_cases.py",
            "numerical_cases.py",
            "//:docs/pytorch.md",
            "//frontend/python:package",
        ],
        env = env | {"PYTHONPATH": "frontend/python/site"},
        env_inherit = ["TARRY_TORCH_PYTHON"],
        tags = tags + ["unsanitized"],
    )
    for name, srcs, env, tags in [
        (
            "backend_test",
            [
                "backend_test.py",
                "gpu_graphs_test.py",
                "kit_test.py",
                "lowerings_test.py",
                "products_test.py",
            ],
            INTERPRETED,
            [],
        ),
        (
            "models_test",
            [
                "memory_test.py",
                "models_test.py",
            ],
            {},
            [],
        ),
        (
            "full_test",
            glob(["*_test.py"]),
            {"TARRY_FULL_MODELS": "1"},
            ["manual"],
        ),
    ]
]
