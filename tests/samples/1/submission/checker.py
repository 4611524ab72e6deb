import json
import sys
from pathlib import Path

verdict = "PASS" if "<answer>" in Path(sys.argv[4]).read_text() else "FAIL"
result = {"schema_version": "1.0", "verdict": verdict, "score": None, "confidence": None, "checks": []}
Path(sys.argv[6]).write_text(json.dumps(result))
