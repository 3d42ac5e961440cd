#!/usr/bin/env python3
"""Time converge on sites of many shapes, each at a size and a tenth of it.

    scale.py CONVERGE [SHAPE...]

Prints the least wall time of three runs and the peak memory. The shape "tools"
compares the formatters, validate and explain on one site. Everything is
written below a temporary folder. Needs GNU time.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

Site = dict[str, str]
HANDLER = 'notify_group "restart" {}\n'
NOTIFY = 'notifies "run" { resource = "notify_group[restart]" }'


def looped(kind: str, size: int, *lines: str) -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f'{kind} "each" {{\n  for_each = range({size})\n  name = "out/{kind}${{each.key}}"\n{body}}}\n'


def one_recipe(size: int) -> Site:
    return {"site.hcl": "".join(f'file "out/{i}" {{\n  content = "value {i}\\n"\n}}\n' for i in range(size))}


def for_each(size: int) -> Site:
    return {"site.hcl": looped("file", size, 'content = "value ${each.value}\\n"')}


def attributes(size: int) -> Site:
    books = [f"b{i}" for i in range(size * 3 // 200)]
    site = {"site.hcl": "run_list = [" + ", ".join(f'"{book}"' for book in books) + "]\n"}
    for book in books:
        keys = "".join(f'    k{i} = "${{node.{book}.k{i // 2}}}/{i}"\n' for i in range(1, size // len(books)))
        site[f"cookbooks/{book}/attributes/default.hcl"] = f'default {{\n  {book} = {{\n    k0 = "/"\n{keys}  }}\n}}\n'
        site[f"cookbooks/{book}/recipes/default.hcl"] = f'file "out/{book}" {{ content = jsonencode(node.{book}) }}\n'
    return site


def nested(size: int) -> Site:
    types = ""
    for name, inner in (("outer", "middle"), ("middle", "inner"), ("inner", "file")):
        body = f'{inner} "x" {{\n name = self.name\n content = self.content\n}}'
        types += f'resource "{name}" {{\n property "content" {{ type = string }}\n action "create" {{\n{body}\n}}\n}}\n'
    return {"site.hcl": types + looped("outer", size, 'content = "value\\n"')}


def one_target(size: int) -> Site:
    return {"site.hcl": looped("file", size, 'content = "value\\n"', NOTIFY) + HANDLER}


def many_targets(size: int) -> Site:
    notify = 'notifies "run" { resource = "notify_group[out/notify_group${each.key}]" }'
    return {"site.hcl": looped("file", size, 'content = "value\\n"', notify) + looped("notify_group", size)}


def declared(size: int) -> Site:
    rule = 'resource "rule" {\n property "port" { type = number }\n action "add" {}\n}\n'
    shared = 'template "out/rules" { variables = { rules = declared("rule") } }\n'
    return {
        "site.hcl": rule + shared + looped("rule", size, "port = each.key"),
        "templates/rules.tpl": "%{ for rule in rules }\nallow ${rule.port}\n%{ endfor }\n",
    }


def lookups(size: int) -> Site:
    users = f'default {{ users = {{ for i in range({size}) : "u${{i}}" => {{ uid = i }} }} }}\n'
    content = 'content = "${lookup(node.users, "u${each.key}", {}).uid} of ${length(node.users)}\\n"'
    return {"site.hcl": users + looped("file", size, content)}


SHAPES: list[tuple[Callable[[int], Site], int]] = [
    (one_recipe, 10_000),
    (for_each, 100_000),
    (attributes, 20_000),
    (nested, 5_000),
    (one_target, 10_000),
    (many_targets, 10_000),
    (declared, 10_000),
    (lookups, 10_000),
]


class Cost(NamedTuple):
    seconds: float
    mebibytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mebibytes} MiB"


def measure(argv: list[str], folder: Path, runs: int) -> Cost:
    walls, memory = [], folder / "memory"
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(["/usr/bin/time", "-f", "%M", "-o", memory, *argv], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        walls.append(time.perf_counter() - start)
    return Cost(min(walls), int(memory.read_text()) >> 10)


@contextmanager
def written(site: Site) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "out").mkdir()
        for name, text in site.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        yield folder


def compare_tools(converge: str, apply: list[str]) -> None:
    commands = {f"apply -F {name}": [*apply, "-F", name] for name in ("minimal", "doc", "json", "junit", "html")}
    commands |= {"validate": [converge, "validate"], "explain": [converge, "explain", "file[out/7]"]}
    with written(one_recipe(10_000)) as folder:
        measure(apply, folder, 1)
        # Taking turns spreads any noise over all of them.
        rounds = [{name: measure(argv, folder, 1) for name, argv in commands.items()} for _ in range(25)]
    print("\n| Command | No change |\n| --- | --- |")
    for name in commands:
        print(f"| {name} | {min(results[name] for results in rounds)} |")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    converge = str(Path(sys.argv[1]).resolve())
    apply = [converge, "apply", "--state-dir", "state"]
    print("| Shape | Size | validate | First why-run | First run | No change |\n" + "| --- " * 6 + "|")
    for shape, full in SHAPES:
        for size in (full // 10, full) if shape.__name__ in (sys.argv[2:] or [shape.__name__]) else ():
            with written(shape(size)) as folder:
                cells = [
                    measure([converge, "validate"], folder, 3),
                    measure([*apply, "--why-run"], folder, 3),
                    measure(apply, folder, 1),
                    measure([*apply, "--detailed-exitcode"], folder, 3),
                ]
                print(f"| {shape.__name__} | {size:,} | " + " | ".join(map(str, cells)) + " |", flush=True)
    if "tools" in (sys.argv[2:] or ["tools"]):
        compare_tools(converge, apply)


if __name__ == "__main__":
    main()
