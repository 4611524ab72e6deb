"""Decides by a hash of all that it is shown, so that any changed byte of a spec or a case moves its score."""

import hashlib
import json
import sys
from pathlib import Path

paths = dict(zip(sys.argv[1::2], map(Path, sys.argv[2::2]), strict=True))
shown = hashlib.sha256(paths["--task"].read_bytes() + paths["--candidate"].read_bytes())
verdict = "PASS" if shown.digest()[0] % 2 else "FAIL"
result = {"schema_version": "1.0", "verdict": verdict, "score": None, "confidence": None, "checks": []}
paths["--output"].write_text(json.dumps(result))
