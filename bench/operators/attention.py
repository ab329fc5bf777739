"""Attention as plain stages, against PyTorch's fused kernel and compiled flex_attention."""

import dataclasses
import functools
import math

import tkernel
import torch
from torch.nn import functional

from .work import Case, Work, extent, peer, tk_way, uniform

CAP = 2.0  # low enough to bend these inputs' scores


@dataclasses.dataclass(frozen=True)
class Form:
    group: int = 1  # query heads for each head of keys
    is_causal: bool = False
    window_share: int = 0  # a query sees the last 1/window_share of the length
    is_capped: bool = False  # CAP * tanh(score / CAP) + bias[t, s]

    def sees(self, t, s, length):
        """Serves tk's expressions and PyTorch's tensors alike."""
        if self.window_share:
            return (s <= t) & (t - s < length // self.window_share)
        return s <= t


def kernel_of(form, heads, queries, keys, depth, length):
    Q = tkernel.placeholder("Q", (heads, queries, depth))
    K, V = (tkernel.placeholder(name, (heads // form.group, keys, depth)) for name in "KV")
    B = tkernel.placeholder("B", (queries, keys))
    d, s = tkernel.reduce_axis("d", depth), tkernel.reduce_axis("s", keys)
    rows = (heads, queries)

    def of_keys(h):
        return h // form.group if form.group > 1 else h

    def score(h, t, j):
        value = dots[h, t, j] * (1 / math.sqrt(depth))
        if form.is_capped:
            value = tkernel.tanh(value * (1 / CAP)) * CAP + B[t, j]
        return tkernel.where(form.sees(t, j, length), value, -math.inf) if form.is_causal else value

    dots = tkernel.compute(
        "dots", (*rows, keys), lambda h, t, j: tkernel.sum(Q[h, t, d] * K[of_keys(h), j, d], axis=d)
    )
    scores = tkernel.compute("scores", dots.shape, score)
    top = tkernel.compute("top", rows, lambda h, t: tkernel.max(scores[h, t, s], axis=s))
    E = tkernel.compute("E", dots.shape, lambda h, t, j: tkernel.exp(scores[h, t, j] - top[h, t]))
    total = tkernel.compute("total", rows, lambda h, t: tkernel.sum(E[h, t, s], axis=s))
    mixed = tkernel.compute(
        "mixed", Q.shape, lambda h, t, j: tkernel.sum(E[h, t, s] * V[of_keys(h), s, j], axis=s)
    )
    Y = tkernel.compute("Y", Q.shape, lambda h, t, j: mixed[h, t, j] / total[h, t])
    return tkernel.kernel("attention", [Q, K, V, *[B] * form.is_capped, Y])


def answer(form, q, k, v, bias, mask):
    def of_head(h):
        scores = q[h].double() @ k[h // form.group].double().T / math.sqrt(q.shape[2])
        if form.is_capped:
            scores = scores.div_(CAP).tanh_().mul_(CAP).add_(bias)
        if form.is_causal:
            scores.masked_fill_(~mask, -math.inf)
        return scores.softmax(1) @ v[h // form.group].double()

    return torch.stack([of_head(h) for h in range(len(q))])


def fused_ways(form, q, k, v, mask):
    way = functools.partial(peer, fetch=list)
    fused, batch = functional.scaled_dot_product_attention, (q[None], k[None], v[None])
    if form.window_share:
        added = torch.zeros(mask.shape).masked_fill_(~mask, -math.inf)
        yield way("SDPA, mask", fused, *batch, attn_mask=added)
        return
    yield way("SDPA", fused, *batch, is_causal=form.is_causal, enable_gqa=form.group > 1)
    if form.group > 1 and q.shape[1] == 1:
        folded = q.view(1, len(k), form.group, -1)
        yield peer(
            "SDPA, groups as rows", fused, folded, *batch[1:], fetch=lambda y: [y.view_as(q)]
        )


def flex_way(form, q, k, v, bias):
    from torch.nn.attention import flex_attention as flex

    def capped(score, b, h, t, s):
        return torch.tanh(score / CAP) * CAP + bias[t, s]

    def sees(b, h, t, s):
        return form.sees(t, s, length)

    length, settings = k.shape[1], {"score_mod": capped} if form.is_capped else {}
    if form.is_causal:
        settings["block_mask"] = flex.create_block_mask(sees, None, None, length, length, "cpu")
    torch.compiler.reset()
    compiled = torch.compile(flex.flex_attention, dynamic=False)
    return peer("flex_attention", compiled, q[None], k[None], v[None], fetch=list, **settings)


def capped_in_steps(q, k, v, bias):
    scores = torch.bmm(q, k.mT).mul_(1 / (CAP * math.sqrt(q.shape[2])))
    return torch.bmm(torch.add(bias, scores.tanh_(), alpha=CAP, out=scores).softmax(2), v)


def prepare(form, options, heads, queries, keys, depth):
    q = 4 * uniform(heads, queries, depth)
    k, v = (uniform(heads // form.group, keys, depth) for _ in "kv")
    bias = uniform(queries, keys) if form.is_capped else None
    mask = form.sees(torch.arange(queries)[:, None], torch.arange(keys), keys)
    lengths = (extent(options, "T", queries) if queries > 1 else 1, extent(options, "S", keys))
    kernel = kernel_of(form, heads, *lengths, depth, keys)
    own = tk_way(kernel, [q, k, v, *[bias] * form.is_capped], [torch.empty_like(q)])
    if form.is_capped:
        peers = [peer("eager steps", capped_in_steps, q, k, v, bias)]
    else:
        peers = list(fused_ways(form, q, k, v, mask))
    if options.flex and (form.is_capped or form.window_share):
        peers.append(flex_way(form, q, k, v, bias))
    return Work(str(kernel), own, [answer(form, q, k, v, bias, mask)], peers)


def cases_of(family, form, goal, shapes):
    """The sizes are the heads, the queries, the keys and the depth of a head."""
    for shape in shapes:
        small = (2 * form.group, min(shape[1], 40), 40, 16)
        yield Case(family, shape, small, goal, functools.partial(prepare, form))


SQUARES = [
    (heads, tokens, tokens, depth)
    for heads, tokens in ((12, 512), (4, 2048), (2, 4096))
    for depth in (64, 128)
]
VARIED = [(8, 1024, 1024, 64), (4, 2048, 2048, 128)]
CASES = [
    *cases_of("attention", Form(), 1.15, SQUARES),
    *cases_of("causal", Form(is_causal=True), 1.15, SQUARES),
    *cases_of("grouped", Form(group=4, is_causal=True), 1.15, [(32, 1024, 1024, 128)]),
    *cases_of("decode", Form(), 1.15, [(12, 1, 2048, 64), (32, 1, 2048, 128)]),
    *cases_of("decode_grouped", Form(group=4), 1.15, [(32, 1, 2048, 128)]),
    *cases_of("window", Form(is_causal=True, window_share=8), 1.5, VARIED),
    *cases_of("soft_cap", Form(is_capped=True), 1.5, VARIED),
]
