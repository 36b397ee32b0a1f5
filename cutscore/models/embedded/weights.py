"""From the SPEC of `local:SPEC` to GGUF files on disk."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from cutscore.core.errors import InputError, suggest
from cutscore.data.cache import cached_folder
from cutscore.data.hub import asking_hub

_OWNER = "HuggingFaceTB"
_HUB_PATIENCE_SECONDS = 10
_TEXT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_VISION_FILES = (*_TEXT_FILES, "preprocessor_config.json")
_MODEL_FILE = "model.gguf"
_PROJECTOR_FILE = "projector.gguf"
# Raise it when the conversion's output changes, so that files written by an older one are not used.
_CONVERSION_VERSION = 1


@dataclass(frozen=True)
class Weights:
    model: Path
    projector: Path | None = None
    """What turns images into tokens, for a model that reads them."""


@dataclass(frozen=True)
class HubModel:
    name: str
    commit: str
    megabytes: int
    files: tuple[str, ...] = _TEXT_FILES


_HUB_MODELS = (  # the first is the default
    HubModel("SmolVLM-500M-Instruct", "753c1752602b5e739af7a7fa6947a635051897a3", 1020, _VISION_FILES),
    HubModel("SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", 3420),
    HubModel("SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", 730),
    HubModel("SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", 270),
)


def resolve(spec: str) -> HubModel | Path:
    """The model that a spec names, or its GGUF file."""
    name = spec.casefold().removeprefix(f"{_OWNER}/".casefold())
    for model in _HUB_MODELS:
        if not spec or name == model.name.casefold():
            return model
    path = os.path.expanduser(spec)  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if name.endswith(".gguf") or os.path.exists(path):  # noqa: PTH110 - Path.exists raises for too long a name
        return _gguf_file(Path(path))
    hint = suggest(name, [model.name for model in _HUB_MODELS])
    raise InputError(f"local:{spec} names neither a GGUF file nor an embedded model. {hint}")


def fetch(model: HubModel | Path) -> Weights:
    """A model's files. One from the hub is downloaded and converted the first time."""
    if isinstance(model, Path):
        return Weights(model)

    def build(folder: Path) -> None:
        from cutscore.models.embedded.conversion import convert

        checkpoint = _download(model)
        print(f"cutscore: converting {model.name} to GGUF", file=sys.stderr, flush=True)
        convert(checkpoint, folder / _MODEL_FILE, folder / _PROJECTOR_FILE)

    folder = cached_folder(f"models/{model.name}-{model.commit[:8]}-v{_CONVERSION_VERSION}", build)
    projector = folder / _PROJECTOR_FILE
    return Weights(folder / _MODEL_FILE, projector if projector.exists() else None)


def _gguf_file(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"cannot read the GGUF file {path}: {error.strerror}.") from error
    if magic != b"GGUF":
        raise InputError(f"{path} is not a GGUF file: it starts with {magic!r}.")
    return path.absolute()


def _download(model: HubModel) -> Path:
    """The checkpoint's folder in the hub client's own cache."""
    import huggingface_hub as hub

    repo = f"{_OWNER}/{model.name}"
    with asking_hub(f"cannot download {repo}", "local:PATH serves a GGUF file of your own."):
        if not all(hub.try_to_load_from_cache(repo, name, revision=model.commit) for name in model.files):
            # The library's progress bar shows only on a terminal.
            print(f"cutscore: downloading {repo} ({model.megabytes:,} MB)", file=sys.stderr, flush=True)
            # Asked once, since a download would retry for minutes before it said that the hub is out of reach.
            first_file = hub.hf_hub_url(repo, model.files[0], revision=model.commit)
            hub.get_session().head(first_file, timeout=_HUB_PATIENCE_SECONDS)
        paths = [hub.hf_hub_download(repo, name, revision=model.commit) for name in model.files]
    return Path(paths[0]).parent
