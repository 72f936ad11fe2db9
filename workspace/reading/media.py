"""Images, video and audio become text through a model."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from django.conf import settings

from memory.llm.client import Llm, render_prompt
from memory.llm.providers import Image
from workspace.reading.text import Unreadable, extension_of

IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
VIDEO_EXTENSIONS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"}
AUDIO_EXTENSIONS = {".mp3", ".mpga", ".m4a", ".wav", ".ogg", ".oga", ".opus", ".flac"}
# Naming the containers keeps ffmpeg from following a playlist to other files or hosts.
ONLY_THIS_FILE = ["-format_whitelist", "mov,matroska,avi", "-protocol_whitelist", "file"]
FFMPEG_SECONDS = 45


def image_type(name: str) -> str:
    if (media_type := IMAGE_TYPES.get(extension_of(name))) is None:
        raise Unreadable(f"An image's name must end in one of {', '.join(IMAGE_TYPES)}.")
    return media_type


def read_media(modality: str, name: str, data: bytes, llm: Callable[[str], Llm | None]) -> str:
    """`llm` gives the model of a step."""
    if modality == "audio":
        # The default model is for chat, and cannot transcribe.
        if "LLM_TRANSCRIPTION_MODEL" not in settings.LLM or not (ears := llm("transcription")):
            raise Unreadable("Audio needs a model. Set LLM_TRANSCRIPTION_MODEL, then retry.")
        return _transcribe(ears, name, data)
    image = _middle_frame(data) if modality == "video" else Image(image_type(name), data)
    if not (eyes := llm("vision")):
        raise Unreadable(
            "This needs a vision model. Set LLM_MODEL or LLM_VISION_MODEL, then retry."
        )
    return eyes.text(render_prompt("workspace/vision"), "Describe this image.", [image])


def _middle_frame(video: bytes) -> Image:
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        raise Unreadable("Video needs ffmpeg. Install it on the server, then retry.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video")
        path.write_bytes(video)
        source = ["-v", "error", *ONLY_THIS_FILE, "-i", str(path)]
        stated = _run("ffprobe", *source, "-show_entries", "format=duration", "-of", "csv=p=0")
        # A browser's recording states no duration.
        middle = 0 if stated.startswith(b"N/A") else float(stated) / 2
        frame = ["-frames:v", "1", "-vf", "scale='min(1568,iw)':-2", "-f", "mjpeg", "-q:v", "3"]
        return Image("image/jpeg", _run("ffmpeg", "-ss", str(middle), *source, *frame, "-"))


def _transcribe(llm: Llm, name: str, audio: bytes) -> str:
    if llm.profile.provider != "openai":
        raise Unreadable("Transcription needs LLM_TRANSCRIPTION_PROVIDER=openai.")
    # The provider needs the extension, and no more of the name.
    if not (text := llm.transcript(f"audio{extension_of(name)}", audio)):
        raise Unreadable("No speech was found in the recording.")
    return text


def _run(*command: str) -> bytes:
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=FFMPEG_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"ffmpeg took over {FFMPEG_SECONDS} s to find a frame.") from None
    if result.returncode or not result.stdout:
        raise Unreadable("ffmpeg found no frame: the video is damaged, or in an unknown format.")
    return result.stdout
