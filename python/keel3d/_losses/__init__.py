"""The focal loss, which only drop-ins use. torchvision has one for everyone else, and SSIM is in `splatting`."""
