"""A JSON Schema, checked whole before any answer meets it."""

import hashlib
import json
import re
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table.arguments import TableArguments

_CONTAINERS = {"object": dict, "array": list}


class Schema:
    """Tells whether a value fits a JSON Schema. Raises InputError, calling it `name`, if the text is none."""

    def __init__(self, text: str, name: str) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry, Resource
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import DRAFT202012

        registry: Registry[Any] = Registry()  # an empty one fetches nothing
        try:
            schema = json.loads(text)
            if not isinstance(schema, dict):
                raise SchemaError("it is not an object")
            kind = validators.validator_for(schema, default=Draft202012Validator)
            kind.check_schema(schema)
            resource = Resource.from_contents(schema, default_specification=DRAFT202012)
            _follow_references(resource, registry.resolver_with_root(resource))
            self._validator = kind(schema, registry=registry)
            self.fits({})
        except Unresolvable as error:
            raise InputError(
                f"the schema {name} refers to {error.ref!r}, which it does not hold; nothing is fetched, so copy it in"
            ) from None
        except SchemaError as error:
            raise InputError(f"{name} is not a JSON Schema, at {error.json_path}: {error.message[:200]}") from None
        except (ValueError, TypeError, AttributeError, RecursionError, re.error) as error:
            raise InputError(f"{name} is not a JSON Schema: {error}") from None
        self.has_rules = any(key in kind.VALIDATORS for key in schema)
        types = schema.get("type", () if "enum" in schema or "const" in schema else tuple(_CONTAINERS))
        self.containers = tuple(container for word, container in _CONTAINERS.items() if word in types)
        """Which of dict and list it allows."""
        self.digest = hashlib.sha256(json.dumps(schema, sort_keys=True).encode()).hexdigest()[:16]

    def fits(self, value: Any) -> bool:
        return bool(self._validator.is_valid(value))


def given_schema(arguments: TableArguments) -> Schema | None:
    """The schema in the file that the argument `schema` names, if it names one."""
    text = arguments.file_text("schema")
    schema = Schema(text, str(arguments.schema)) if text else None
    if schema and not schema.has_rules:
        raise InputError(
            f"the schema {arguments.schema} has no rule, such as `type`, so anything would fit; give the schema "
            "itself, without a wrapper, and not an example"
        )
    return schema


def _follow_references(resource: Any, resolver: Any) -> None:
    for key in ("$ref", "$dynamicRef"):
        if isinstance(resource.contents, dict) and key in resource.contents:
            resolver.lookup(resource.contents[key])
    for part in resource.subresources():
        _follow_references(part, resolver.in_subresource(part))
