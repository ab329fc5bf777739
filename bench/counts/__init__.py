"""Counts tk's and Triton's machine code for NVIDIA's GPUs, with no GPU: docs/gpu-benchmarks.md."""
