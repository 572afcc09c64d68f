"""A recording's speech as text. The browser decodes the sound, and a program of the operator's transcribes it."""

import asyncio
import base64
import contextlib
import tempfile
import wave
from pathlib import Path

from playwright.async_api import Page

_RATE = 16_000
_MOST_SECONDS = 900
_TRANSCRIBING_SECONDS = 900
_DECODE = """async ([rate, seconds]) => {
    const data = await new Blob(globalThis.parts).arrayBuffer();
    const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(data).catch(() => null);
    if (!sound) return "";
    const samples = sound.getChannelData(0).subarray(0, rate * seconds);
    const whole = Int16Array.from(samples, each => Math.max(-1, Math.min(1, each)) * 32767);
    const reader = new FileReader();
    await new Promise(done => { reader.onload = done; reader.readAsDataURL(new Blob([whole])) });
    return reader.result.split(",")[1];
}"""


async def decode_sound(page: Page) -> bytes:
    """Mono 16-bit samples from a `player`, or nothing when the recording is silent."""
    return base64.b64decode(await page.evaluate(_DECODE, [_RATE, _MOST_SECONDS]))


async def transcribe(sound: bytes, command: tuple[str, ...]) -> str | None:
    """`command` gets a WAV file as its last argument, and prints the words. None when it fails."""
    with tempfile.TemporaryDirectory(prefix="expertbank-") as folder:
        with wave.open(path := str(Path(folder, "demo.wav")), "wb") as file:
            file.setparams((1, 2, _RATE, 0, "NONE", ""))
            file.writeframes(sound)
        quiet = asyncio.subprocess.DEVNULL
        process = None
        try:
            process = await asyncio.create_subprocess_exec(
                *command, path, stdin=quiet, stdout=asyncio.subprocess.PIPE, stderr=quiet
            )
            words, _ = await asyncio.wait_for(process.communicate(), _TRANSCRIBING_SECONDS)
        except OSError:  # A timeout is one too.
            return None
        finally:
            with contextlib.suppress(ProcessLookupError):
                if process and process.returncode is None:
                    process.kill()
    return None if process.returncode else words.decode(errors="replace").strip()
