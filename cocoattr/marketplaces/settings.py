"""Where the marketplaces are. Unless told otherwise, both are the local sandbox."""

import os

SANDBOX_ENDPOINT = os.environ.get("COCOATTR_SANDBOX_ENDPOINT") or "http://127.0.0.1:8765"
MTURK_ENDPOINT = os.environ.get("COCOATTR_MTURK_ENDPOINT") or "local"
PROLIFIC_ENDPOINT = os.environ.get("COCOATTR_PROLIFIC_ENDPOINT") or "local"
# Wait before a call of unknown outcome is looked into. It must outlast the clients' timeouts.
CALL_LEASE_SECONDS = float(os.environ.get("COCOATTR_CALL_LEASE_SECONDS") or 60)

__all__ = ["CALL_LEASE_SECONDS", "MTURK_ENDPOINT", "PROLIFIC_ENDPOINT", "SANDBOX_ENDPOINT"]
