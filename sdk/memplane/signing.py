"""The swarm's two signatures: Ed25519 on envelopes, and HMAC on requests to the Warden."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from typing import Any

SIGNED_FIELDS = ("task_id", "timestamp", "event_type", "payload")


def envelope_digest(envelope: Mapping[str, Any]) -> bytes:
    return hashlib.sha256(_canonical({name: envelope[name] for name in SIGNED_FIELDS})).digest()


def envelope_signature(envelope: Mapping[str, Any], private_key: str) -> str:
    """The key is 32 bytes in hex. Needs the `cryptography` package."""
    return _private_key(private_key).sign(envelope_digest(envelope)).hex()


def public_key_of(private_key: str) -> str:
    return _private_key(private_key).public_key().public_bytes_raw().hex()


def request_signature(request: Mapping[str, Any], secret: str) -> str:
    fields = {name: value for name, value in request.items() if name != "signature"}
    return hmac.new(secret.encode(), _canonical(fields), "sha256").hexdigest()


def _canonical(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def _private_key(text: str) -> Any:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    try:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(text))
    except ValueError:
        raise ValueError("A signing key must be 32 bytes in hex.") from None
