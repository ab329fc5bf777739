"""Small models with random weights, of many architectures."""

import timm
import torch
import transformers as hf
from torch import nn

from bench.models import networks
from bench.models.networks import Network, Output

TEXT = {"vocab_size": 300, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
ENCODER = TEXT | {"intermediate_size": 96, "max_position_embeddings": 64}
DECODER = ENCODER | {"num_key_value_heads": 2, "head_dim": 16, "pad_token_id": 0}
SEQ2SEQ = {"d_model": 64, "encoder_ffn_dim": 96, "decoder_ffn_dim": 96}
SEQ2SEQ |= {"encoder_layers": 2, "encoder_attention_heads": 4}
SEQ2SEQ |= {"decoder_layers": 1, "decoder_attention_heads": 4}


class Call(nn.Module):
    def __init__(self, model, function):
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs):
        return self.function(self.model, *inputs)


def model(kind, auto=hf.AutoModel, **config):
    return auto.from_config(hf.AutoConfig.for_model(kind, **config)).eval()


def causal(kind, **config):
    return model(kind, hf.AutoModelForCausalLM, **config)


def encoder(kind, dynamic=False, **config):
    return networks.encoder(model(kind, **ENCODER | config), 2, 19, dynamic)


def prefill(kind, **config):
    return networks.prefill(causal(kind, **config), 19)


def decode(kind, **config):
    return networks.decode(causal(kind, **DECODER | config), 5, 24)


def image(name, size=64, **options):
    return Network(timm.create_model(name, num_classes=10, **options), (pixels(size),))


def pixels(size):
    return torch.randn(1, 3, size, size)


def hidden(of, *inputs):
    return Network(Output(of, "last_hidden_state"), inputs)


def seq2seq(kind, **config):
    of = model(kind, hf.AutoModelForSeq2SeqLM, vocab_size=300, **config)
    call = Call(of, lambda m, a, b: m(a, decoder_input_ids=b, use_cache=False).logits)
    return Network(call, (networks.tokens(of, 1, 19), networks.tokens(of, 1, 7)))


def whisper():
    of = model("whisper", num_mel_bins=16, max_source_positions=50, **SEQ2SEQ)
    return hidden(of.encoder, torch.randn(1, 16, 100))


def wav2vec2():
    layers = {"conv_dim": (32, 32), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    positions = {"num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 4}
    return hidden(model("wav2vec2", **ENCODER, **layers, **positions), torch.randn(1, 800))


def detr():
    backbone = hf.ResNetConfig(hidden_sizes=[16, 32], depths=[1, 1], embedding_size=16)
    of = model("detr", backbone_config=backbone, num_queries=10, **SEQ2SEQ)
    return hidden(of, pixels(64))


def recurrent(kind, **options):
    layer = kind(24, 32, batch_first=True, **options)
    return Network(Call(layer, lambda m, x: m(x)[0]), (torch.randn(2, 6, 24),))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(a, b):
            return nn.Sequential(nn.Conv2d(a, b, 3, padding=1), nn.GroupNorm(4, b), nn.SiLU())

        self.first, self.second, self.bottom = block(3, 16), block(16, 32), block(32, 32)
        self.up = nn.ConvTranspose2d(64, 16, 2, stride=2)
        self.last = nn.Sequential(block(32, 16), nn.Conv2d(16, 2, 1))

    def forward(self, x):
        first = self.first(x)
        second = self.second(nn.functional.max_pool2d(first, 2))
        bottom = self.bottom(nn.functional.avg_pool2d(second, 2))
        bottom = nn.functional.interpolate(bottom, scale_factor=2, mode="bilinear")
        return self.last(torch.cat([self.up(torch.cat([bottom, second], 1)), first], 1))


def stacked_cache():
    """One tensor holds the keys and values of all layers."""
    network = decode("llama")

    def step(of, token, position, cache):
        logits, *caches = of(token, position, *cache)
        return logits, torch.stack(caches)

    token, position, *caches = network.inputs
    return Network(Call(network.module, step), (token, position, torch.stack(caches)))


EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2, "experts_implementation": "batched_mm"}
SWIN = {"embed_dim": 16, "depths": (2, 2), "num_heads": (2, 4), "window_size": 4, "img_size": 64}

MODELS = {
    "resnet": lambda: image("resnet10t", channels=(16, 32, 48, 64)),
    "bert": lambda: encoder("bert"),
    "bert_dynamic": lambda: encoder("bert", dynamic=True),
    "gpt2": lambda: prefill("gpt2", **TEXT, bos_token_id=0, eos_token_id=0),
    "whisper": whisper,
    "llama": lambda: prefill("llama", **DECODER),
    "llama_decode": lambda: decode("llama"),
    "vit": lambda: hidden(model("vit", **ENCODER, image_size=32, patch_size=8), pixels(32)),
    "t5": lambda: seq2seq("t5", d_model=64, d_kv=16, d_ff=96, num_layers=1, num_heads=4),
    "mobilenet": lambda: image("mobilenetv3_small_050"),
    "efficientnet": lambda: image("test_efficientnet"),
    "convnext": lambda: image("test_convnext"),
    "swin": lambda: image("swin_tiny_patch4_window7_224", **SWIN),
    "unet": lambda: Network(UNet(), (pixels(32),)),
    "lstm": lambda: recurrent(nn.LSTM, bidirectional=True),
    "gru": lambda: recurrent(nn.GRU, num_layers=2),
    "wav2vec2": wav2vec2,
    "mamba": lambda: prefill("mamba", vocab_size=300, hidden_size=32, num_hidden_layers=1),
    "mixtral": lambda: prefill("mixtral", **DECODER, **EXPERTS),
    "qwen3_decode": lambda: decode("qwen3"),
    "gemma2": lambda: prefill("gemma2", **DECODER, sliding_window=8),
    "stacked_cache": stacked_cache,
    "detr": detr,
    "bart": lambda: seq2seq("bart", **SEQ2SEQ),
    "deberta": lambda: encoder("deberta-v2", relative_attention=True, pos_att_type=["p2c", "c2p"]),
    "mpnet_dynamic": lambda: encoder("mpnet", dynamic=True, max_position_embeddings=80),
    "bloom": lambda: prefill("bloom", **TEXT),
    "segformer": lambda: hidden(model("segformer", depths=[1, 1, 1, 1]), pixels(64)),
    "densenet": lambda: image("densenet121", block_config=(2, 2), growth_rate=8),
    "mixer": lambda: image("mixer_s16_224", img_size=64),
}


def build(name):
    """New biases, norms and some heads are all 0 or 1, which would hide mistakes."""
    torch.manual_seed(0)
    network = MODELS[name]()
    for tensor in network.module.eval().state_dict().values():
        if tensor.is_floating_point() and (tensor.ndim == 1 or not tensor.any()):
            tensor += 0.2 * torch.rand_like(tensor)
    return network
