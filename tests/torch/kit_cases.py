"""The rows of lowerings_test's table for sampling and the multi-class hinge."""

import torch
import torch.nn.functional as F


def transformed(x, theta, align, **options):
    rank = x.ndim - 2
    theta = theta[: len(x), :rank, : rank + 1]
    grid = F.affine_grid(theta, (*x.shape[:2], *[3, 4, 5][:rank]), align)
    return F.grid_sample(x, grid, align_corners=align, **options)


CASES = {
    "spatial transformers": lambda image, volume, cube: (
        transformed(image, cube, False),
        transformed(image, cube, True, mode="bicubic", padding_mode="reflection"),
        transformed(volume, cube, False, padding_mode="border"),
    ),
    "cubic and antialiased resizing": lambda image: (
        F.interpolate(image, (9, 5), mode="bicubic"),
        F.interpolate(image, (3, 11), mode="bilinear", antialias=True),
        F.interpolate(image, scale_factor=0.6, mode="bicubic", antialias=True),
    ),
    "multi-class hinge": lambda x, row: (
        F.multi_margin_loss(x, labels := torch.arange(4, device=x.device)),
        F.multi_margin_loss(x, labels, 2, 0.5, row.detach(), reduction="none"),
        F.multi_margin_loss(row, labels[2], reduction="sum"),
    ),
}
