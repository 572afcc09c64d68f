"""Finding a local model's GGUF file: on disk, on Hugging Face, or by converting its weights once."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from expertbank.errors import UserError
from expertbank.llm.cache import default_folder

_FILES_TO_CONVERT = ["tokenizer.json", "tokenizer_config.json", "model*.safetensors"]


def gguf_file(name: str, announce: Callable[[str], None]) -> Path:
    """`name` is a GGUF file, a folder of weights, OWNER/REPO, or OWNER/REPO/FILE.gguf."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    identity = f"{path.resolve()} {path.stat().st_mtime_ns}" if path.is_dir() else name
    converted = default_folder() / "models" / f"{path.name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.gguf"
    if converted.is_file():
        return converted
    if not path.is_dir():
        path = _download(name, announce)
        if path.is_file():
            return path

    from expertbank.llm.providers.conversion import convert

    announce(f"Converting {name} for llama.cpp. This happens once.")
    draft = converted.with_suffix(f".{os.getpid()}.tmp")
    try:
        converted.parent.mkdir(parents=True, exist_ok=True)
        convert(path, draft)
        draft.replace(converted)
    except (OSError, LookupError, ValueError) as error:
        raise UserError(f"{name} could not be converted ({error}). Give a GGUF file: local:PATH.gguf") from error
    finally:
        draft.unlink(missing_ok=True)
    return converted


def _download(name: str, announce: Callable[[str], None]) -> Path:
    import huggingface_hub

    from expertbank.llm.providers.conversion import require_convertible

    parts = name.split("/")
    is_file = name.lower().endswith(".gguf")
    if not all(parts) or name.startswith((".", "~")) or (len(parts) < 3 if is_file else len(parts) != 2):
        raise UserError(f"local:{name} is not a file here. Give a GGUF file, OWNER/REPO or OWNER/REPO/FILE.gguf.")
    announce(f"Fetching {name} from Hugging Face, unless it is here already.")
    repository = "/".join(parts[:2])
    try:
        if is_file:
            return Path(huggingface_hub.hf_hub_download(repository, "/".join(parts[2:])))
        # The small file first, so that gigabytes are not fetched for a model that cannot be converted.
        require_convertible(Path(huggingface_hub.hf_hub_download(repository, "config.json")).parent)
        return Path(huggingface_hub.snapshot_download(repository, allow_patterns=_FILES_TO_CONVERT))
    except Exception as error:  # The hub raises its own errors, its HTTP library's and the file system's.
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{name} could not be fetched ({reason}). Check the name, or give a GGUF file.") from error
