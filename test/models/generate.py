"""Runs examples/generate_text.py on a small Llama, whose greedy tokens must be PyTorch's."""

import contextlib
import io
import sys

import tokenizers
import torch
import transformers
import zoo

from examples import generate_text


def run(folder, build):
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    # Large weights make each token depend on the whole cache.
    model = zoo.causal("llama", **zoo.DECODER, initializer_range=0.3, eos_token_id=None)
    model.save_pretrained(folder)
    words = {f"w{number}": number for number in range(model.config.vocab_size)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template="{{ messages[0].content }}"
    ).save_pretrained(folder)

    sys.argv[1:] = ["w5 w17 w200", f"--model={folder}", f"--module={folder}/step.tkm", "--check"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        generate_text.main()
    text, verdict = printed.getvalue().splitlines()
    assert len(set(text.split())) > 16 and verdict == "All 32 tokens are PyTorch's.", text
