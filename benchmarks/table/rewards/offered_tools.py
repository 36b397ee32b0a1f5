"""What a tool's definition says of a call's arguments."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table.rewards.schema import Schema
from cutscore.metrics.json_values import same_json


def parameters_by_name(tools: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {tool["function"]["name"]: tool["function"].get("parameters") or {} for tool in tools}


def schema_of(parameters: Any) -> Schema | None:
    """None if the parameters are not valid JSON Schema, which some servers accept all the same."""
    return _compiled(json.dumps(parameters, sort_keys=True))


def without_defaults(value: Any, schema: Any, root: Any) -> Any:
    """The value without each optional member that is null or at its default, at any depth. `root` holds the `$defs`."""
    schema = _resolved(schema, root)
    if isinstance(value, list) and "items" in schema:
        return [without_defaults(item, schema["items"], root) for item in value]
    # Below the top, an object with no declared members is data, whose nulls may mean something.
    if not isinstance(value, dict) or not (schema is root or "properties" in schema):
        return value
    properties, required = _object(schema.get("properties")), schema.get("required")
    kept = {}
    for name, member in value.items():
        rules = _object(properties.get(name))
        # OpenAI's strict mode lists every argument as required, and marks the optional ones by allowing null.
        is_optional = not (isinstance(required, list) and name in required) or _allows_null(rules)
        if not (is_optional and (member is None or same_json(member, rules.get("default")))):
            kept[name] = without_defaults(member, rules, root)
    return kept


@lru_cache(maxsize=4096)  # rows repeat their tools
def _compiled(text: str) -> Schema | None:
    try:
        return Schema(text, "a tool's parameters")
    except InputError:
        return None


def _resolved(schema: Any, root: Any) -> Mapping[str, Any]:
    """The schema behind `anyOf: [it, null]` and a `$ref`, which is how pydantic writes a nested model."""
    schema = _object(schema)
    if len(branches := [branch for branch in _branches(schema) if branch.get("type") != "null"]) == 1:
        schema = branches[0]
    if str(reference := schema.get("$ref")).startswith("#/"):
        schema = root
        for key in str(reference).split("/")[1:]:
            schema = _object(schema).get(key)
    return _object(schema)


def _allows_null(schema: Mapping[str, Any]) -> bool:
    types = (each.get("type") for each in (schema, *_branches(schema)))
    return any("null" in (kind if isinstance(kind, list) else [kind]) for kind in types)


def _branches(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return list(map(_object, branches)) if isinstance(branches := schema.get("anyOf"), list) else []


def _object(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
