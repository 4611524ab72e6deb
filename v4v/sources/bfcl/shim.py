"""Calls BFCL's decoder and checker as its own evaluation runner does. This runs in BFCL's environment."""

from __future__ import annotations

import collections
import importlib
import os
import sys
import tempfile
import types
from typing import Any, Callable

_MODEL = "v4v"


def load(config: dict[str, Any]) -> Callable[..., Any]:
    # Importing BFCL makes folders under this root.
    os.environ["BFCL_PROJECT_ROOT"] = os.path.join(tempfile.gettempdir(), "bfcl")
    # The real table imports every model's client. The checker asks it only whether dots are kept in names.
    models = sys.modules["bfcl_eval.constants.model_config"] = types.ModuleType("model_config")
    vars(models)["MODEL_CONFIG_MAPPING"] = collections.defaultdict(
        lambda: types.SimpleNamespace(underscore_to_dot=False)
    )
    check = importlib.import_module("bfcl_eval.eval_checker.ast_eval.ast_checker").ast_checker
    decode = importlib.import_module("bfcl_eval.model_handler.utils").default_decode_ast_prompting
    is_calls = importlib.import_module("bfcl_eval.utils").is_function_calling_format_output
    languages = _languages()

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        spec, key = task["spec"], task["key"]
        language, layout = languages[spec["language"]]
        calls = payload["parsed"]
        if payload["via"] == "text":
            try:
                calls = decode(payload["raw"], layout)
            except Exception as error:
                return {"verdict": False, "caught": True, "detail": f"the decoder raised {error!r}"}
        if not is_calls(calls):
            return False
        result = check(spec["tools"], calls, key["calls"], language, key["category"], _MODEL)
        return True if result["valid"] else {"verdict": False, "detail": result["error"][0]}

    return decide


def _languages() -> dict[str, tuple[Any, Any]]:
    names = {"python": "Python", "java": "Java", "javascript": "JavaScript"}
    try:
        enums = importlib.import_module("bfcl_eval.constants.enums")
    except ModuleNotFoundError:  # BFCL v3 names a language by a string.
        return {name: (word, word) for name, word in names.items()}
    return {name: (enums.Language[name.upper()], enums.ReturnFormat[name.upper()]) for name in names}
