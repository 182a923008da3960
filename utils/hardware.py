"""The best device for torch, and the fastest precision that is sound on it."""

import torch


def hardware() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if native else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "cpu", torch.bfloat16 if native else torch.float32
