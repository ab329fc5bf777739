"""Attention, quantized and 16-bit products, scans and sorts, beside PyTorch."""


def measure_cases(options):
    """Only the measuring process imports PyTorch."""
    from . import measure

    return measure.measure_cases(options)
