"""Two of bench/models' networks, with drawn weights: the real ones are too large to carry.

The weights are parameters of the exported function, after the inputs, and are bound before a call.
A recipe gives the mean and the deviation of each, and both machines draw the same from it.
"""

import json
import math
import warnings

import numpy as np

NAMES = "resnet18", "minilm"
TOKENS = 128
FLAT_DEVIATION = 0.1  # for weights that start as all zeros or ones


def build(name):
    """Gives the module, what takes the result from its output, and its inputs."""
    import torch

    torch.manual_seed(0)
    if name == "resnet18":
        import timm

        model = timm.create_model("resnet18", zero_init_last=False)
        return model.eval(), lambda output: output, [torch.randn(1, 3, 224, 224)]
    import transformers

    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
    model = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)
    mask = (torch.arange(TOKENS) < TOKENS - 16).long()[None]
    inputs = [torch.randint(model.config.vocab_size, (1, TOKENS)), mask]
    return model.eval(), lambda output: output.last_hidden_state, inputs


def draw_weights(recipe):
    random = np.random.default_rng(0)
    return {
        name: (random.random(shape, np.float32) - 0.5) * (math.sqrt(12) * deviation) + mean
        for name, (shape, mean, deviation) in recipe.items()
    }


def export(name, folder):
    """Writes model.mlir and its data, and gives the numbers of inputs and of weights."""
    import torch

    from ..models import export as exporter
    from ..models.networks import Network

    warnings.simplefilter("ignore")
    model, pick, inputs = build(name)
    recipe = {
        key: (tensor.shape, tensor.mean().item(), tensor.std().item() or FLAT_DEVIATION)
        for key, tensor in model.state_dict().items()
        if tensor.is_floating_point()
    }
    weights = [torch.from_numpy(array) for array in draw_weights(recipe).values()]

    class Lifted(torch.nn.Module):
        def forward(self, *arguments):
            own = dict(zip(recipe, arguments[len(inputs) :], strict=True))
            return pick(torch.func.functional_call(model, own, arguments[: len(inputs)]))

    folder.mkdir(parents=True)
    with torch.no_grad():
        np.save(folder / "output.npy", Lifted()(*inputs, *weights).numpy())
    np.savez(folder / "inputs.npz", *(tensor.numpy() for tensor in inputs))
    (folder / "weights.json").write_text(json.dumps(recipe))
    exporter.write_mlir(Network(Lifted(), (*inputs, *weights)), folder / "model.mlir")
    return len(inputs), len(weights)
