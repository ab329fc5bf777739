"""Generates text with a language model that tk has compiled. docs/models.md explains it.

    python examples/generate_text.py "What is a compiler?" --check

The first run exports the model with torch-mlir and compiles it. Later runs only load the module.
"""

import argparse
import pathlib
import sys
import tempfile
import time
from typing import Any

import numpy as np
import tkernel
import torch
import transformers
from torch_mlir import fx

POSITIONS = 256


class Step(torch.nn.Module):
    """(token, position, caches...) -> (logits, caches...), with keys and values for each layer."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, token: torch.Tensor, position: torch.Tensor, *caches: torch.Tensor) -> Any:
        # An exported function may not change its arguments. tk skips these copies.
        caches = tuple(tensor.clone() for tensor in caches)
        cache = transformers.StaticCache(self.model.config, max_cache_len=POSITIONS)
        for layer, keys, values in zip(cache.layers, caches[::2], caches[1::2], strict=True):
            layer.keys, layer.values, layer.is_initialized = keys, values, True
            layer.batch_size, layer.device = 1, keys.device
            layer.cumulative_length = position[0].clone()
        return self.model(token, cache=cache).logits, *caches


def load_model(name: str) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)


def compile_step(name: str, path: pathlib.Path) -> None:
    model = load_model(name)
    for module in model.modules():
        module._non_persistent_buffers_set.clear()  # torch-mlir wants them all in the state dict
    config = model.config
    shape = 1, config.num_key_value_heads, POSITIONS, config.head_dim
    caches = [torch.zeros(shape) for _ in range(2 * config.num_hidden_layers)]
    inputs = torch.tensor([[0]]), torch.tensor([0]), *caches
    with torch.no_grad():
        exported = fx.export_and_import(Step(model), *inputs, output_type="linalg-on-tensors")
    with tempfile.NamedTemporaryFile("w", suffix=".mlir", dir=path.parent) as source:
        exported.operation.print(file=source)
        source.flush()
        del exported, model
        tkernel.compile(pathlib.Path(source.name), cache=False).export(path)


def generate(path: pathlib.Path, prompt: list[int], count: int, end: int | None) -> list[int]:
    step = tkernel.load(path)["main"]
    results = step.parameters[(len(step.parameters) + 1) // 2 :]
    logits, *caches = (np.zeros(result.shape, np.float32) for result in results)
    tokens = list(prompt)
    for position in range(len(prompt) + count - 1):
        # Each cache is both an argument and a result, so the call writes only its new row.
        step(np.int64([[tokens[position]]]), np.int64([position]), *caches, logits, *caches)
        if position + 1 == len(tokens):
            tokens.append(int(logits.argmax()))
            if tokens[-1] == end:
                break
    return tokens[len(prompt) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("prompt", nargs="?", default="What does a compiler do?")
    add("--tokens", type=int, default=32, help="the most to generate")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name, or a folder")
    add("--module", type=pathlib.Path, help="the compiled model, which is made if it is missing")
    add("--check", action="store_true", help="compare with PyTorch's greedy tokens")
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    chat = [{"role": "user", "content": options.prompt}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    if not 0 < options.tokens <= POSITIONS - len(prompt):
        parser.error(f"the prompt has {len(prompt)} tokens, and the cache holds {POSITIONS} in all")
    path = options.module or pathlib.Path(f"{pathlib.Path(options.model).name}.tkm")
    if not path.exists():
        print(f"Compiling {options.model} to {path}", file=sys.stderr)
        compile_step(options.model, path)

    start = time.perf_counter()
    tokens = generate(path, prompt, options.tokens, tokenizer.eos_token_id)
    seconds = time.perf_counter() - start
    print(tokenizer.decode(tokens, skip_special_tokens=True))
    print(f"Read {len(prompt)} tokens and wrote {len(tokens)} in {seconds:.2f} s", file=sys.stderr)
    if options.check:
        expected = load_model(options.model).generate(
            torch.tensor([prompt]),
            attention_mask=torch.ones(1, len(prompt)),
            max_new_tokens=options.tokens,
            do_sample=False,
        )[0, len(prompt) :]
        if tokens != expected.tolist():
            sys.exit(f"PyTorch's tokens differ: {tokenizer.decode(expected)}")
        print(f"All {len(tokens)} tokens are PyTorch's.")


if __name__ == "__main__":
    main()
