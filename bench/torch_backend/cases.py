"""What is timed: a module, and a step that calls it or its compiled form.

Weights are random, and there is no dropout, so that results can be compared.
"""

import inspect
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torchvision
import transformers

Step = Callable[[Any], torch.Tensor]


class Case(NamedTuple):
    module: Any
    step: Step
    inductor_mode: str | None = None
    repeats: bool = True  # Each step gives the same result.


def _passes(model: Any, given: dict[str, Any], train: bool, half: bool) -> Case:
    """A forward pass. Training adds a loss, and gives the last matrix's gradient."""
    for module in model.train(train).modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    x = next(iter(given.values()))
    labels = torch.arange(len(x), device=x.device)

    def step(run: Any) -> torch.Tensor:
        model.zero_grad()
        with (
            torch.set_grad_enabled(train),
            torch.autocast(x.device.type, torch.bfloat16, half),
        ):
            output = run(**given)
            if not train:
                return getattr(output, "logits", output)
            loss = (
                output.loss
                if "labels" in given
                else torch.nn.functional.cross_entropy(output, labels)
            )
        del output
        loss.backward()
        return [x for x in model.parameters() if x.ndim > 1][-1].grad

    return Case(model, step)


def _text(model: Any, batch: int, length: int, train: bool, half: bool) -> Case:
    tokens = torch.randint(model.config.vocab_size, (batch, length))
    given = {"input_ids": tokens} | ({"labels": tokens} if train else {})
    return _passes(model, given, train, half)


def _images(name: str, batch: int, train: bool, half: bool) -> Case:
    model, x = torchvision.models.get_model(name), torch.randn(batch, 3, 224, 224)
    if half:
        model, x = (y.to(memory_format=torch.channels_last) for y in (model, x))
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.reset_parameters()  # ViT's head starts at zero.
    return _passes(model, {"x": x}, train, half)


def _llama(layers: int, width: int, heads: int, groups: int, words: int) -> Any:
    config = transformers.LlamaConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=heads,
        num_key_value_heads=groups,
        vocab_size=words,
        max_position_embeddings=8192,
        use_cache=False,
    )
    return transformers.LlamaForCausalLM(config)


def _gpt2() -> Any:
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    model.loss_type = "ForCausalLM"  # Or it logs a warning, which ends the graph.
    return model


def _bert() -> Any:
    return transformers.BertForMaskedLM(transformers.BertConfig())


def _decoding(batch: int) -> Case:
    """One token of a 1.2-billion-parameter Llama, with a static cache of 2,048."""
    model = _llama(16, 2048, 32, 8, 128256).to(torch.bfloat16).eval()
    cache = transformers.StaticCache(config=model.config, max_cache_len=2048)
    tokens = torch.randint(1000, (batch, 1))
    given = {"input_ids": tokens, "past_key_values": cache, "use_cache": True}
    if "cache_position" in inspect.signature(model.forward).parameters:
        given["cache_position"] = torch.zeros(1, dtype=torch.int64)

    steps = itertools.count(1)

    def step(run: Any) -> torch.Tensor:
        with torch.no_grad():
            if next(steps) % 2000 == 0:
                cache.reset()
            return run(**given).logits

    step(model)  # This allocates the cache.
    return Case(model, step, "reduce-overhead", repeats=False)


def _generation(cache: str) -> Case:
    """32 tokens of a small Llama, after a prompt that is longer each time."""
    model = _llama(4, 256, 8, 4, 2000).eval()
    model.generation_config.disable_compile = True
    forward = model.forward
    # Eager and compiled steps each meet the same lengths.
    lengths = [itertools.count(8, 33), itertools.count(8, 33)]
    options = {"cache_implementation": cache, "use_cache": True, "pad_token_id": 0}

    def step(run: Any) -> torch.Tensor:
        # As `generate` itself does, the prompt is read by the uncompiled model.
        model.forward = lambda **given: (
            run if given["input_ids"].shape[1] == 1 else forward
        )(**given)
        length = next(lengths[run is forward]) if cache == "dynamic" else 8
        prompt = torch.ones(1, length, dtype=torch.int64)
        return model.generate(prompt, min_new_tokens=32, max_new_tokens=32, **options)

    return Case(forward, step, repeats=False)


CASES: dict[str, dict[str, Callable[[], Case]]] = {
    "cuda": {
        "llama": lambda: _text(_llama(4, 2048, 16, 8, 32000), 2, 4096, True, True),
        "gpt2": lambda: _text(_gpt2(), 16, 1024, True, True),
        "vit": lambda: _images("vit_b_16", 128, True, True),
        "resnet50": lambda: _images("resnet50", 128, True, True),
        "decode_1": lambda: _decoding(1),
        "decode_32": lambda: _decoding(32),
    },
    "cpu": {
        "resnet18_inference": lambda: _images("resnet18", 2, False, False),
        "resnet18": lambda: _images("resnet18", 2, True, False),
        "gpt2_inference": lambda: _text(_gpt2(), 2, 128, False, False),
        "gpt2": lambda: _text(_gpt2(), 2, 128, True, False),
        "bert_inference": lambda: _text(_bert(), 2, 128, False, False),
        "bert": lambda: _text(_bert(), 2, 128, True, False),
        "generate_growing": lambda: _generation("dynamic"),
        "generate_static": lambda: _generation("static"),
    },
}
