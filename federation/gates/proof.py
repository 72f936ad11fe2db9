"""Runs gates, and describes the run in a proof that is safe to share."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import httpx

from federation.gates.checks import GATES, Failed, Probe
from memory.redaction import redact

REDACTED = "[REDACTED]"
# A NATS URL may hold a bare token, and may be one of several that commas part.
USER_INFO = re.compile(r"(^|://)(?:(?!://).)*@")
TIMEOUT_SECONDS = 60


def run_gates(
    gates: Sequence[str], api_url: str, api_key: str, nats_url: str, gateway_id: str
) -> dict[str, Any]:
    with httpx.Client(
        base_url=api_url, headers={"X-API-Key": api_key}, timeout=TIMEOUT_SECONDS
    ) as http:
        probe = Probe(http, nats_url, gateway_id)
        checks = [_run(probe, gate, check, api_key) for gate in gates for check in GATES[gate]]

    proof: dict[str, Any] = {
        "schema_version": 1,
        "gate": "+".join(gates[1:] or gates),
        "api_url": _masked(api_url),
        "api_key": REDACTED,
        "timestamp_utc": datetime.now(UTC).isoformat(),
        "checks": checks,
        "overall": "pass" if all(check["passed"] for check in checks) else "fail",
    }
    if "federation" in gates:
        proof |= {
            "gateway_id": gateway_id,
            "nats_railway_url": _masked(nats_url),
            "evidence_memory_ids": [*filter(None, [probe.written.get("federation")])],
        }
    return proof


def _run(probe: Probe, gate: str, check: Callable[[Probe], str], api_key: str) -> dict[str, Any]:
    try:
        passed, detail = True, check(probe)
    except Failed as failure:
        passed, detail = False, str(failure)
    except ValueError, KeyError, TypeError, IndexError:
        passed, detail = False, "The answer is not a Memplane server's."
    return {
        "name": check.__name__,
        "passed": passed,
        "detail": redact(detail.replace(api_key, REDACTED) if api_key else detail),
        "evidence_memory_id": probe.written.get(gate),
    }


def _masked(url: str) -> str:
    return USER_INFO.sub(r"\1***@", url).partition("?")[0]
