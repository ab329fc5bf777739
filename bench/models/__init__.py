"""Whole models, exported by torch-mlir and timed beside ONNX Runtime and PyTorch."""
