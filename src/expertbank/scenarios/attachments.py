"""Files that a scenario's user sends along: images, PDF documents and text."""

import base64
import posixpath

from expertbank.errors import UserError
from expertbank.files.paths import follow, resolve
from expertbank.files.tree import MEGABYTE, NotText, Tree
from expertbank.llm.models import PDF, Image

# What the providers take in one request, before base64 makes it a third larger.
LARGEST_IMAGE = 3.75 * MEGABYTE
LARGEST_DOCUMENT = 20 * MEGABYTE

# Files are often saved under another format's name, and a provider refuses a type that the bytes belie.
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"%PDF-": PDF}


def read_attachment(tree: Tree, origin: str, target: str) -> str | Image:
    """A text file is set out to stand before what the user says. Raises `UserError`."""
    path = resolve(origin, target) or ""
    data, name = (path and tree.read(path, LARGEST_DOCUMENT)) or b"", posixpath.basename(path)
    kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
    if kind := "image/webp" if data[:4] + data[8:12] == b"RIFFWEBP" else kind:
        if kind != PDF and len(data) > LARGEST_IMAGE:
            raise UserError(f"{path}: larger than the limit of 3.75 MB for an image. Scale it down.")
        return Image(base64.b64encode(data).decode(), name, kind)
    try:
        return f'<file name="{name}">\n{follow(tree, origin, target)[1].strip()}\n</file>\n\n'
    except NotText as error:
        raise UserError(f"{path}: cannot be attached. Save it as PNG, JPEG, GIF, WebP, PDF or text.") from error
