"""Reads scenarios, and compares results with what they expect."""

import json
import re

from ruamel.yaml import YAML, MappingNode, SequenceNode
from support import ROOT, read_yaml


def scenarios():
    """Each run of a scenario, as its title and its steps."""
    for path in sorted((ROOT / "conformance/scenarios").glob("*.yaml")):
        for title, source in read_yaml(path).items():
            lines = [line for line in source.splitlines() if not line.startswith("#")]
            if "only rust" in lines:
                continue
            tables = [line[5:] for line in lines if line.startswith("with ")]
            steps = [line for line in lines if not line.startswith("with ")]
            for row in [row for table in tables for row in table.split(" | ")] or [""]:
                yield f"{path.name}: {title} ({row})", [_fill(step, row) for step in steps]


def _fill(step, row):
    for number, cell in enumerate(row.split("; "), 1):
        step = step.replace(f"${number}", cell)
    return step


def expand(step):
    def repeat(found):
        numbers = range(int(found[1]), int(found[2]) + 1)
        return ", ".join((found[3] or "#").replace("#", str(number)) for number in numbers)

    return re.sub(r"<(\d+)\.\.(\d+)(?:: ([^>]*))?>", repeat, step)


def parse(source):
    """A scalar without quotes is what JSON would take it for, or else text."""

    def value(node):
        if isinstance(node, SequenceNode):
            return [value(item) for item in node.value]
        if isinstance(node, MappingNode):
            return {name.value: value(item) for name, item in node.value}
        try:
            return node.value if node.style else json.loads(node.value, parse_constant=str)
        except ValueError:
            return node.value

    return value(YAML(typ="base", pure=True).compose(source))


def text(value):
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def words(line):
    """The words of a command by hand."""
    found = []
    for place, piece in enumerate(line.split("'")):
        found += [piece] if place % 2 else [word.rstrip(",") for word in piece.split()]
    return found


def _bounds(source):
    """Those of `1..5` or `~1h`."""
    units = {"": 1, "s": 1e3, "m": 60e3, "h": 3600e3}
    if found := re.fullmatch(r"(-?[\d.]+?)([smh]?)\.\.(-?[\d.]+)([smh]?)", source):
        return float(found[1]) * units[found[2]], float(found[3]) * units[found[4]]
    if found := re.fullmatch(r"~(\d+)([smh]?)", source):
        high = float(found[1]) * units[found[2]]
        return max(high - 60e3, 1), high
    return None


def matches(found, expected):
    if expected == "_":
        return True
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(matches, found, expected))
    if isinstance(found, list) and isinstance(expected, dict) and "any_order" in expected:
        return matches(sorted(found, key=text), sorted(expected["any_order"], key=text))
    if isinstance(found, dict) and isinstance(expected, dict):
        is_open = ".." in expected or "error" in expected
        has_all = all(_has(found, name, value) for name, value in expected.items())
        return has_all and (is_open or len(found) == len(expected))
    if found is None or expected is None:
        return found is expected
    if isinstance(found, float) and isinstance(expected, int | float):
        return found == expected
    if bounds := _bounds(text(expected)):
        return bool(re.fullmatch(r"-?[\d.]+", text(found))) and (
            bounds[0] <= float(found) <= bounds[1]
        )
    return text(found) == text(expected)


def _has(fields, name, expected):
    if name == "says":
        return text(expected) in fields.get(name, "")
    return name == ".." or (name in fields and matches(fields[name], expected))
