"""PyTorch in eager mode, which calls cuBLAS for a matmul. f32 means f32: TF32 is off."""

import functools

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..cpu.sides.torch import WAYS, returning
from ..cpu.workload import Variant

ELEMENTS = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "fp8": torch.float8_e4m3fn,
}
BY_CUBLAS = ("matmul", "matmul_ta", "matmul_tb", "batched_matmul", "gemv")
FUSED = {"flash": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}

torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False


def title(kernel):
    return "cuBLAS" if kernel.work in BY_CUBLAS else "PyTorch"


def upload(workload, device):
    kernel, nan = workload.kernel, float("nan")
    inputs = [torch.from_numpy(array).to(device, copy=True) for array in workload.inputs]
    output = torch.full(workload.shape, nan, dtype=ELEMENTS[kernel.output_element], device=device)
    return [*(tensor.to(ELEMENTS[kernel.element]) for tensor in inputs), output]


def on_host(variant, output):
    """Its answer is fetched once, and so the output is poisoned for the next variant."""

    def fetch(result):
        answer = (variant.fetch(result) if variant.fetch else output).float().cpu().numpy().copy()
        output.fill_(torch.nan)
        return answer

    return Variant(variant.name, variant.run, fetch)


def fused_attention(work, q, k, v, y):
    """Its causal mask starts at the first key, so the queries are padded to as many as those."""
    padding = k.shape[1] - q.shape[1] if "causal" in work else 0
    q = torch.nn.functional.pad(q, (0, 0, padding, 0))
    options = {"is_causal": "causal" in work} | ({"enable_gqa": True} if "grouped" in work else {})

    def run(backend):
        with sdpa_kernel(backend):
            attend = torch.nn.functional.scaled_dot_product_attention
            return attend(q[None], k[None], v[None], **options)

    for name, backend in FUSED.items():
        yield returning(name, run, backend, fetch=lambda result: result[0, :, padding:])


def scaled_product(a, b, y):
    one = torch.ones((), device=y.device)
    run = functools.partial(torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=y.dtype)
    yield returning("_scaled_mm", run, a, b.T)


def variants(workload, device):
    kernel, tensors = workload.kernel, upload(workload, device)
    if kernel.is_fused_attention:
        ways = functools.partial(fused_attention, kernel.work)
    else:
        ways = scaled_product if kernel.element == "fp8" else WAYS[kernel.work]
    with torch.device(device):
        found = list(ways(*tensors))
    return [on_host(way, tensors[-1]) for way in found if "oneDNN" not in way.name]
