"""The PyTorch side of each case: a module that takes and returns plain tensors, and its inputs."""

import dataclasses
from typing import Any

import timm
import torch
import transformers
from torch import Tensor, nn

TOKENS = 128
CACHE_POSITIONS = 256


@dataclasses.dataclass
class Network:
    module: nn.Module
    inputs: tuple[Tensor, ...]
    dynamic_shapes: Any = None  # as torch.export takes them


class Output(nn.Module):
    """One field of what a model of `transformers` returns."""

    def __init__(self, model: nn.Module, field: str, **options: Any) -> None:
        super().__init__()
        self.model, self.field, self.options = model, field, options

    def forward(self, *inputs: Tensor) -> Tensor:
        return getattr(self.model(*inputs, **self.options), self.field)


class Step(nn.Module):
    """Runs tokens at a position of a static KV cache, which is two tensors for each layer.

    An exported function cannot change its arguments, so it returns the new caches after the logits.
    With `in_place`, PyTorch updates the arguments themselves.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.in_place = model, False

    def forward(self, tokens: Tensor, position: Tensor, *caches: Tensor) -> tuple[Tensor, ...]:
        if not self.in_place:
            caches = tuple(tensor.clone() for tensor in caches)
        cache = transformers.StaticCache(self.model.config, max_cache_len=caches[0].shape[2])
        for layer, keys, values in zip(cache.layers, caches[::2], caches[1::2], strict=True):
            layer.keys, layer.values, layer.is_initialized = keys, values, True
            layer.batch_size, layer.device = keys.shape[0], keys.device
            layer.cumulative_length = position[0].clone()
        return self.model(tokens, cache=cache).logits, *caches


def tokens(model: Any, *shape: int) -> Tensor:
    return torch.randint(model.config.vocab_size, shape)


def encoder(model: Any, batch: int, length: int, dynamic: bool = False) -> Network:
    """The last row of the batch is padded, so that the mask matters."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, length - length // 8 :] = 0
    axes = {
        0: torch.export.Dim("batch"),
        1: torch.export.Dim("length", max=model.config.max_position_embeddings),
    }
    inputs = tokens(model, batch, length), mask
    return Network(Output(model, "last_hidden_state"), inputs, ((axes, axes),) if dynamic else None)


def prefill(model: Any, length: int) -> Network:
    return Network(Output(model, "logits", use_cache=False), (tokens(model, 1, length),))


def decode(model: Any, length: int, positions: int) -> Network:
    """One token, after a prompt of `length` has gone into the cache."""
    config, step = model.config, Step(model).eval()
    shape = 1, config.num_key_value_heads, positions, config.head_dim
    empty = [torch.zeros(shape) for _ in range(2 * config.num_hidden_layers)]
    with torch.no_grad():
        _, *caches = step(tokens(model, 1, length), torch.tensor([0]), *empty)
    return Network(step, (tokens(model, 1, 1), torch.tensor([length]), *caches))


def pretrained(kind: Any, name: str, layers: int | None = None) -> Any:
    cut = {"num_hidden_layers": layers} if layers else {}
    return kind.from_pretrained(name, dtype=torch.float32, **cut)


def minilm(layers: int | None = None) -> Any:
    return pretrained(transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2", layers)


def smollm2(layers: int | None = None) -> Any:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    return pretrained(transformers.AutoModelForCausalLM, name, layers)


def distilgpt2() -> Any:
    return pretrained(transformers.AutoModelForCausalLM, "distilbert/distilgpt2")


def resnet18() -> Network:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return Network(model, (torch.randn(1, 3, 224, 224),))


def whisper() -> Network:
    model = pretrained(transformers.WhisperModel, "openai/whisper-tiny").encoder
    return Network(Output(model, "last_hidden_state"), (torch.rand(1, 80, 3000) * 2 - 1,))


BUILDERS = {
    "resnet18": resnet18,
    "minilm": lambda: encoder(minilm(), 1, TOKENS),
    "minilm_dynamic": lambda: encoder(minilm(), 3, 50, dynamic=True),
    "minilm_1layer": lambda: encoder(minilm(1), 1, 16),
    "distilgpt2": lambda: prefill(distilgpt2(), TOKENS),
    "whisper": whisper,
    "smollm2_prefill": lambda: prefill(smollm2(), TOKENS),
    "smollm2_prefill_2layers": lambda: prefill(smollm2(2), TOKENS),
    "smollm2_decode": lambda: decode(smollm2(), TOKENS, CACHE_POSITIONS),
    "smollm2_decode_2layers": lambda: decode(smollm2(2), TOKENS, CACHE_POSITIONS),
}


def build(name: str) -> Network:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    network = BUILDERS[name]()
    network.module.eval()
    return network
