"""Fits a hash grid and an MLP to an image, and draws the two side by side. Needs matplotlib."""

import argparse

import torch
from keel3d import fields
from matplotlib import image as images

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("image", nargs="?", help="by default, a drawing of a Julia set")
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--out", default="fit_image.png")
options = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"


def pixel_centres(height, width):
    return (torch.cartesian_prod(torch.arange(height), torch.arange(width)) + 0.5) / max(height, width)


def julia_set(side=384):
    z, escaped = torch.view_as_complex(3 * pixel_centres(side, side) - 1.5), torch.zeros(side * side, 1)
    for _ in range(60):
        z = z * z + (-0.8 + 0.156j)
        escaped += z.abs()[:, None] < 2
    return (0.5 + 0.5 * (escaped.sqrt() + torch.tensor([3.0, 3.6, 4.2])).cos()).view(side, side, 3)


def read(path):
    pixels = torch.tensor(images.imread(path))
    pixels = pixels if pixels.is_floating_point() else pixels / 255
    return pixels[..., :3] if pixels.ndim == 3 else pixels[..., None].expand(-1, -1, 3)


image = read(options.image) if options.image else julia_set()
places, colours = pixel_centres(*image.shape[:2]).to(device), image.reshape(-1, 3).to(device)
field = fields.Field(
    fields.HashGrid(2, levels=12, log2_size=17, growth=(max(image.shape) / 16) ** (1 / 11)),
    fields.MLP(24, 3, hidden_layers=2, output_activation="sigmoid", dtype=torch.float16),
).to(device)
optimiser = torch.optim.Adam(field.parameters(), lr=1e-2, eps=1e-15)

for step in range(1, options.steps + 1):
    rows = torch.randint(len(places), (2**14,), device=device)
    loss = (field(places[rows]) - colours[rows]).square().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 25 == 0 or step == options.steps:
        print(f"step {step}: PSNR {-10 * loss.log10().item():.1f} dB", flush=True)

with torch.no_grad():
    images.imsave(options.out, torch.cat([image, field(places).float().view(image.shape).cpu()], 1).numpy())
print(f"wrote {options.out}")
