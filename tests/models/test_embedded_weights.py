"""From a spec to GGUF files, on a tiny made-up checkpoint."""

import json
import subprocess
import sys

import numpy as np
import openai
import pytest

from cutscore import InputError
from cutscore.models.embedded.server import check_spec, serve
from cutscore.models.embedded.weights import fetch, resolve
from tests.support.hub import MockHub

gguf = pytest.importorskip("gguf", reason="needs the extra 'local'")
safetensors = pytest.importorskip("safetensors", reason="needs the extra 'local'")

WIDTH, HEADS, HEAD_SIZE, ROPE_BASE = 64, 2, 32, 100.0
LETTERS = [chr(code) for code in range(33, 127)]
TOKENS = [*LETTERS, "Ġ", "Ċ", "ĠĠ", "<end>"]
CONFIG = {
    "max_position_embeddings": 8192,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": HEADS,
    "num_key_value_heads": 1,
    "rms_norm_eps": 1e-5,
    "rope_theta": ROPE_BASE,
}
LAYER = "model.layers.0."
SMALLEST = "SmolLM2-135M-Instruct"


def made_up_weights():
    """One llama layer. Some letter always outscores the other tokens, so the model never stops by itself."""
    rng = np.random.default_rng(0)
    shapes = {
        "model.embed_tokens": (len(TOKENS), WIDTH),
        "lm_head": (len(TOKENS), WIDTH),
        **{f"{LAYER}self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qo"},
        **{f"{LAYER}self_attn.{part}_proj": (HEAD_SIZE, WIDTH) for part in "kv"},
        **{f"{LAYER}mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")},
    }
    # Sixty-fourths are exact in bfloat16.
    weights = {name: rng.integers(-20, 21, shape) / 64 for name, shape in shapes.items()}
    for name in ("model.norm", f"{LAYER}input_layernorm", f"{LAYER}post_attention_layernorm"):
        weights[name] = rng.integers(48, 80, WIDTH) / 64
    weights["lm_head"][len(LETTERS) :] = 0
    return weights


def checkpoint_files(weights, config=CONFIG):
    halves = {name: (values.astype("f4").view("u4") >> 16).astype("<u2") for name, values in weights.items()}
    specs = {
        f"{name}.weight": safetensors.TensorSpec(
            dtype="bfloat16", shape=values.shape, data_ptr=values.ctypes.data, data_len=values.nbytes
        )
        for name, values in halves.items()
    }
    documents = {
        "config.json": config,
        "tokenizer.json": {
            "model": {"vocab": {token: number for number, token in enumerate(TOKENS[:-1])}, "merges": ["Ġ Ġ"]},
            "added_tokens": [{"content": "<end>", "id": len(TOKENS) - 1}],
        },
        "tokenizer_config.json": {
            "bos_token": "<end>",
            "eos_token": "<end>",
            "chat_template": "{% for message in messages %}{{ message['content'] }}{% endfor %}",
        },
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return {**files, "model.safetensors": safetensors.serialize(specs)}


def expected_log_probabilities(weights, prompt):
    """Of the next token, by the arithmetic that the checkpoint's format stands for."""

    def normed(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + CONFIG["rms_norm_eps"]) * weights[name]

    def rotated(x):
        angles = np.outer(np.arange(len(x)), ROPE_BASE ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE))
        first, second = np.split(x, 2, axis=-1)
        turned = (first + 1j * second) * np.exp(1j * angles)
        return np.hstack([turned.real, turned.imag])

    def log_softmax(x):
        return x - np.logaddexp.reduce(x)

    x = weights["model.embed_tokens"][[TOKENS.index(letter) for letter in prompt]]
    q, k, v = (normed(x, f"{LAYER}input_layernorm") @ weights[f"{LAYER}self_attn.{part}_proj"].T for part in "qkv")
    heads = [np.exp(log_softmax(rotated(k) @ rotated(head)[-1] / HEAD_SIZE**0.5)) @ v for head in np.hsplit(q, HEADS)]
    x = x[-1] + weights[f"{LAYER}self_attn.o_proj"] @ np.hstack(heads)
    inner = normed(x, f"{LAYER}post_attention_layernorm")
    gate, up = (weights[f"{LAYER}mlp.{part}_proj"] @ inner for part in ("gate", "up"))
    x = x + weights[f"{LAYER}mlp.down_proj"] @ (gate / (1 + np.exp(-gate)) * up)
    return log_softmax(weights["lm_head"] @ normed(x, "model.norm"))


class ModelHub(MockHub):
    def answer(self, method, path):
        """A model's files lie where a dataset's do, but for the first part of the path."""
        return super().answer(method, f"/datasets{path}")

    def publish_model(self, spec, files):
        model = resolve(spec)
        self.publish(f"HuggingFaceTB/{model.name}", files, model.commit)


@pytest.fixture
def hub():
    with ModelHub() as running:
        running.publish_model(SMALLEST, checkpoint_files(made_up_weights()))
        yield running


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("", "SmolVLM-500M-Instruct"),
        ("SmolLM2-360M-Instruct", "SmolLM2-360M-Instruct"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", SMALLEST),
        ("huggingfacetb/smollm2-135m-instruct", SMALLEST),
    ],
)
def test_a_name_is_checked_without_a_download(hub, spec, name):
    check_spec(spec)
    assert resolve(spec).name == name
    assert hub.requests == []


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("SmolLM2-135M", f"Did you mean '{SMALLEST}'"),
        ("HuggingFaceTB/SmolVLM-500M", "Did you mean 'SmolVLM-500M-Instruct'"),
        (
            "Qwen/Qwen3-8B",
            f"neither a GGUF file nor an embedded model. Choose from: SmolLM2-1.7B-Instruct, {SMALLEST}, ",
        ),
        ("absent.GGUF", "cannot read the GGUF file absent.GGUF: No such file"),
        ("~nobody-at-all/absent.gguf", "No such file"),
        (".", "Is a directory"),
        ("pointer.gguf", "pointer.gguf is not a GGUF file: it starts with b'vers'"),
    ],
)
def test_a_wrong_spec_is_refused(tmp_path, monkeypatch, spec, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pointer.gguf").write_text("version 1 of a Git LFS pointer")
    with pytest.raises(InputError, match=message):
        check_spec(spec)


def test_a_file_may_have_any_name_and_lie_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "blob").write_bytes(b"GGUF")
    assert fetch(resolve("~/blob")).model == tmp_path / "blob"


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r'missing: xllamacpp.*pip install "\.\[local\]"'):
        check_spec("")


@pytest.mark.parametrize("prompt", ["abcdefgh", "hgfedcbh", "The-quick-brown-fox"])
def test_the_converted_model_computes_what_the_checkpoint_does(hub, prompt):
    with serve(SMALLEST) as local, openai.OpenAI(base_url=local.base_url, api_key=local.key) as client:
        messages = [{"role": "user", "content": prompt}]
        answer = client.chat.completions.create(
            model="m", messages=messages, max_tokens=1, logprobs=True, top_logprobs=10
        )
    served = {entry.token: entry.logprob for entry in answer.choices[0].logprobs.content[0].top_logprobs}
    expected = expected_log_probabilities(made_up_weights(), prompt)
    assert len(served) == 10
    # The tolerance is for 8-bit rounding.
    assert served == pytest.approx({token: expected[TOKENS.index(token)] for token in served}, abs=0.15)


def test_a_vision_checkpoint_is_split_into_a_model_and_a_projector(hub):
    weights = {name.replace("model.", "model.text_model."): values for name, values in made_up_weights().items()}
    connector = np.random.default_rng(1).integers(-20, 21, (WIDTH, 128)) / 64
    weights["model.connector.modality_projection.proj"] = connector
    weights["model.vision_model.embeddings.position_embedding"] = np.ones((16, 32))
    vision = {**CONFIG, "hidden_size": 32, "image_size": 512, "patch_size": 128, "layer_norm_eps": 1e-6}
    files = checkpoint_files(weights, {"text_config": CONFIG, "vision_config": vision, "scale_factor": 2})
    preprocessor = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3, "size": {"longest_edge": 2048}}
    hub.publish_model("", {**files, "preprocessor_config.json": json.dumps(preprocessor).encode()})

    converted = fetch(resolve(""))

    assert converted.model.read_bytes() == fetch(resolve(SMALLEST)).model.read_bytes()
    projector = gguf.GGUFReader(converted.projector)
    kinds = {tensor.name: tensor.tensor_type.name for tensor in projector.tensors}
    assert kinds == {"mm.model.fc.weight": "Q8_0", "v.position_embd.weight": "F32"}
    stored = projector.tensors[0]
    assert gguf.dequantize(stored.data, stored.tensor_type) == pytest.approx(connector, abs=0.002)
    assert projector.fields["clip.vision.preproc_image_size"].contents() == 1024
    assert projector.fields["clip.vision.projection_dim"].contents() == WIDTH


def test_a_model_is_downloaded_once_and_then_needs_no_hub(hub, capsys):
    first = fetch(resolve(SMALLEST))
    assert f"downloading HuggingFaceTB/{SMALLEST}" in capsys.readouterr().err
    assert sorted(hub.downloads) == sorted(checkpoint_files(made_up_weights()))
    assert first.projector is None
    hub.refuse_connections()
    assert fetch(resolve(SMALLEST)) == first
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_processes_that_start_together_download_and_convert_once(hub):
    script = f"from {fetch.__module__} import fetch, resolve; fetch(resolve({SMALLEST!r}))"
    both = [subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0], said
    assert (hub.downloads.count("model.safetensors"), said.count("converting")) == (1, 1)


def test_a_hub_that_refuses_gives_one_message(hub):
    hub.refuse_connections()
    with pytest.raises(InputError, match=f"cannot download HuggingFaceTB/{SMALLEST}: .*refused"):
        fetch(resolve(SMALLEST))


def test_a_silent_hub_is_asked_only_once(hub, monkeypatch):
    monkeypatch.setattr("cutscore.models.embedded.weights._HUB_PATIENCE_SECONDS", 0.5)
    hub.silent = True
    with pytest.raises(InputError, match=r"cannot download .*did not answer in time"):
        fetch(resolve(SMALLEST))
    assert len(hub.requests) == 1


def test_a_failed_download_leaves_nothing_that_passes_for_a_model(hub):
    files = checkpoint_files(made_up_weights())
    hub.publish_model(SMALLEST, {**files, "model.safetensors": None})
    with pytest.raises(InputError, match="404"):
        fetch(resolve(SMALLEST))
    hub.publish_model(SMALLEST, files)
    assert fetch(resolve(SMALLEST)).model.read_bytes().startswith(b"GGUF")
