"""Calls the kernel of rms_norm.py on PyTorch's tensors, and compares it with PyTorch's own arithmetic.

scripts/heddle build examples/call_from_pytorch/rms_norm.py -o out --arch sm_80 --arch sm_90
python3 examples/call_from_pytorch/main.py out/rms_norm.json
"""

import sys

import torch
from heddle_torch import Kernel

EPSILON = 1e-6

rms_norm = Kernel(sys.argv[1])
x = torch.randn(37, 1000, device="cuda")
y = torch.empty_like(x)
rms_norm(x, y, EPSILON)  # It is queued on the current stream, like any operation of PyTorch's.

torch.testing.assert_close(y, x * torch.rsqrt(x.square().mean(dim=1, keepdim=True) + EPSILON), rtol=1e-5, atol=1e-5)
print("rms_norm agrees with PyTorch")
