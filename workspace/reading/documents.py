"""Documents of every format become text."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

from django.conf import settings

from workspace.reading.markup import NotConverted, to_markdown
from workspace.reading.tables import read_csv
from workspace.reading.text import Block, Reading, Unreadable

PDF_SECONDS = 120
# By a file that each holds, since a name can be missing or wrong.
PACKAGES = {
    "word/document.xml": ".docx",
    "ppt/presentation.xml": ".pptx",
    "xl/workbook.xml": ".xlsx",
    "META-INF/container.xml": ".epub",
}
HTML = (".html", ".htm", ".xhtml")
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also what an encrypted DOCX, PPTX or XLSX is wrapped in
SAVE_AS = "Save it as PDF, DOCX, PPTX or XLSX."


def read_document(reading: Reading) -> list[Block]:
    name, data, extension = reading.name, reading.data, reading.extension
    if data.startswith(b"%PDF-") or extension == ".pdf":
        return _read_pdf(reading)
    if data.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable(f"{name} is encrypted. Save a copy without the password.")
        raise Unreadable(f"{name} is in an old Office format. {SAVE_AS}")
    if data.startswith(b"PK\3\4") or extension in PACKAGES.values():
        return _read_package(reading)
    if data.startswith(b"{\\rtf"):
        raise Unreadable(f"{name} is RTF, which cannot be read. {SAVE_AS}")
    if extension in (".csv", ".tsv"):
        return read_csv(reading)
    if extension in HTML:
        return _read_markup(name, reading.decode().encode(), ".html", len(data))
    return [Block(reading.decode())]


def _read_pdf(reading: Reading) -> list[Block]:
    damaged = Unreadable(f"{reading.name} is damaged or cut short, or is not a PDF.")
    # PDFium would repair such a file, and give only the pages that are left.
    if b"%%EOF" not in reading.data.rstrip(b"\0")[-2048:]:
        raise damaged
    program = Path(__file__).with_name("pdf_pages.py")
    command = [sys.executable, "-P", str(program), str(settings.MAX_SOURCE_CHARACTERS)]
    try:
        result = subprocess.run(
            command, input=reading.data, capture_output=True, timeout=PDF_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"{reading.name} took over {PDF_SECONDS} s to read.") from None
    if result.stderr.strip().endswith(b"encrypted"):
        raise Unreadable(f"{reading.name} is encrypted. Save a copy without the password.")
    if result.returncode:
        raise damaged
    pages = [Block(text, page) for page, text in enumerate(json.loads(result.stdout), 1)]
    blank = [block.page for block in pages if not block.text.strip()]
    if len(blank) == len(pages):
        raise Unreadable(f"{reading.name} has no text, and may be a scan. Run OCR on it first.")
    if blank:
        count = f"{len(blank)} of {len(pages)} pages"
        reading.notes.append(f"{count} have no text and may be scans; the first is {blank[0]}.")
    return pages


def _read_package(reading: Reading) -> list[Block]:
    name = reading.name
    try:
        members = zipfile.ZipFile(io.BytesIO(reading.data)).infolist()
    except Exception as error:  # It fails in many ways.
        raise Unreadable(f"{name} is damaged or cut short ({type(error).__name__}).") from None
    # `zipfile` never gives more of a member than its stated size.
    if (expanded := sum(member.file_size for member in members)) > settings.MAX_EXPANDED_BYTES:
        limit = f"{settings.MAX_EXPANDED_BYTES} bytes (MEMPLANE_MAX_EXPANDED_BYTES)"
        raise Unreadable(f"{name} expands to more than {limit}.")
    formats = [PACKAGES[one.filename] for one in members if one.filename in PACKAGES]
    if not formats:
        advice = f"If it is an archive, unpack it. If it is a document: {SAVE_AS}"
        raise Unreadable(f"{name} is not in a format that can be read. {advice}")
    return _read_markup(name, reading.data, formats[0], expanded)


def _read_markup(name: str, data: bytes, extension: str, expanded_bytes: int) -> list[Block]:
    try:
        return [Block(to_markdown(data, extension, expanded_bytes))]
    except NotConverted as error:
        raise Unreadable(f"{name} {error}") from None
