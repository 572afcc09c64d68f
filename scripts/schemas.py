"""Writes the JSON Schemas in schemas/ from the models that read the files."""

import json
from pathlib import Path

from expertbank.experts.scenarios import ScenarioFile
from expertbank.settings import Settings

SCHEMAS = {"settings.schema.json": Settings, "scenarios.schema.json": ScenarioFile}


def text_of(name):
    schema = SCHEMAS[name].model_json_schema()
    schema["properties"]["$schema"] = {"type": "string", "description": "Where an editor finds this schema."}
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"


if __name__ == "__main__":
    for name in SCHEMAS:
        (Path(__file__).parents[1] / "schemas" / name).write_text(text_of(name), encoding="utf-8")
