"""What DLPack does not say of a PyTorch tensor. A call keeps the rules of PyTorch's `out=` ops."""

import sys
from typing import Any

from .errors import ArgumentError

_CUSTOM_OP = "wrap the call in torch.library.custom_op"


def check_gradient(tensor: Any) -> None:
    """Refuses a tensor whose derivative a kernel would drop."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ArgumentError(
            "the tensor requires a gradient, which a kernel does not give; pass its detach(), "
            f"use torch.no_grad(), or {_CUSTOM_OP}"
        )
    forward = torch.autograd.forward_ad
    if forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None:
        raise ArgumentError(
            "the tensor has a forward-mode gradient, which a kernel does not give; "
            "pass its detach()"
        )


def _check_memory(tensor: Any) -> None:
    if tensor.is_neg():
        raise ArgumentError("its memory holds negated values; pass its resolve_neg()")
    if tensor.is_conj():
        raise ArgumentError("its memory holds conjugated values; pass its resolve_conj()")
    # A view of no memory has its offset for an address, so the runtime sees no NULL.
    if tensor.data_ptr() <= tensor.storage_offset() * tensor.element_size() and tensor.numel():
        raise ArgumentError(
            "the tensor has no memory of its own, as if it were fake, functional, freed or a "
            f"wrapper; pass a plain tensor, or {_CUSTOM_OP}"
        )


def _is_traced(torch: Any) -> bool:
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if hasattr(tracer, "get_proxy_mode") and tracer and tracer.get_proxy_mode():
        return True
    return hasattr(torch.jit, "is_tracing") and bool(torch.jit.is_tracing())


def check_unmoved(tensor: Any, borrowed_at: int) -> None:
    if borrowed_at and borrowed_at != tensor.data_ptr():
        raise ArgumentError("PyTorch has moved the tensor's memory since tk took it; take it again")


def check(tensor: Any, is_written: bool, borrowed_at: int) -> None:
    """`borrowed_at` is where its memory was, if tk has been holding that, and otherwise 0."""
    check_gradient(tensor)
    _check_memory(tensor)
    check_unmoved(tensor, borrowed_at)
    if not is_written:
        return
    torch = sys.modules["torch"]
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise ArgumentError("an inference tensor may be written only in torch.inference_mode()")
    if _is_traced(torch):
        raise ArgumentError(f"PyTorch is tracing, and would leave the call out; {_CUSTOM_OP}")


def note_write(tensor: Any) -> None:
    """Makes a backward pass fail if it needs the old values, of this tensor or of any view."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)
