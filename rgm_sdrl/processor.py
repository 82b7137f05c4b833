"""What the CPU is good at."""

import torch

_CAPABILITIES = torch.cpu.get_capabilities()

#: MKL, behind torch's products and its tanh, leaves AVX-512 unused on AMD processors, which alone have SSE4a.
SLOW_MKL = bool(_CAPABILITIES.get("sse4a") and _CAPABILITIES.get("avx512_f"))
NATIVE_BFLOAT16 = bool(_CAPABILITIES.get("avx512_bf16"))
