"""Fits a signed distance field to points on a torus with an eikonal loss, and draws a slice. Needs matplotlib."""

import argparse
import math

import torch
from keel3d import fields
from matplotlib import figure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--out", default="fit_sdf.png")
options = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"
RING, TUBE, BATCH = 0.28, 0.1, 2048


def surface_samples():
    around, across = 2 * math.pi * torch.rand(2, BATCH, device=device)
    spoke = torch.stack([around.cos(), around.sin(), 0 * around], 1)
    normals = spoke * across.cos()[:, None] + across.sin()[:, None] * spoke.new_tensor([0, 0, 1])
    return 0.5 + RING * spoke + TUBE * normals, normals


def true_distance(points):
    return ((points[:, :2] - 0.5).norm(dim=1) - RING).hypot(points[:, 2] - 0.5) - TUBE


field = fields.Field(
    fields.HashGrid(3, levels=6, log2_size=15, base_resolution=3, growth=1.5, interpolation="smoothstep"),
    fields.MLP(12, 1, activation="softplus"),
).to(device)
optimiser = torch.optim.Adam(field.parameters(), lr=3e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, options.steps)

for step in range(1, options.steps + 1):
    surface, normals = surface_samples()
    points = torch.cat([surface, torch.rand_like(surface)]).requires_grad_()
    distances = field(points)[:, 0]
    (slopes,) = torch.autograd.grad(distances.sum(), points, create_graph=True)
    eikonal = (slopes.norm(dim=1) - 1).square().mean()
    # Slopes of length 1 could also zigzag. A distance is never far from that to the nearest sample.
    with torch.no_grad():
        gaps, nearest = torch.cdist(points[BATCH:], surface).min(1)
        rough = gaps * ((points[BATCH:] - surface[nearest]) * normals[nearest]).sum(1).sign()
    on_surface = distances[:BATCH].abs().mean() + 0.1 * (slopes[:BATCH] - normals).square().mean()
    loss = on_surface + 0.05 * eikonal + (distances[BATCH:] - rough).abs().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    schedule.step()
    if step % 25 == 0 or step == options.steps:
        error = (distances - true_distance(points)).abs().mean()
        print(f"step {step}: eikonal loss {eikonal.item():.4f}, mean error {error.item():.4f}", flush=True)

side = torch.linspace(0, 1, 256)
with torch.no_grad():
    plane = field(torch.cartesian_prod(side, side, torch.tensor([0.5])).to(device)).view(256, 256).cpu()
picture = figure.Figure()
axes = picture.add_subplot(aspect="equal", title="Signed distance at z = 0.5")
picture.colorbar(axes.contourf(side, side, plane, torch.linspace(-0.4, 0.4, 33), cmap="RdBu_r"))
axes.contour(side, side, plane, [0], colors="black")
picture.savefig(options.out)
print(f"wrote {options.out}")
