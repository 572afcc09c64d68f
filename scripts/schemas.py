"""Writes the JSON Schemas for settings and scenarios, from the models that read those files, to schemas/ or FOLDER."""

import json
import sys
from pathlib import Path

from expertbank.files.authored import Authored


def main(folder):
    # Pydantic reads a field's docstring by parsing the source, which is too slow to do at every start.
    Authored.model_config["use_attribute_docstrings"] = True
    from expertbank.scenarios.files import ScenarioFile
    from expertbank.settings import Settings

    for name, model in {"settings": Settings, "scenarios": ScenarioFile}.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
        schema["properties"]["$schema"] = {"type": "string", "description": "Where an editor finds this schema."}
        (folder / f"{name}.schema.json").write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "schemas")
