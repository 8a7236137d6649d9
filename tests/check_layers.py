"""Fails if an include points up the layers, or an engine is named outside its driver."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

# From the bottom up. Those in one group may not use each other.
LAYERS = [
    {"base"},
    {"model"},
    {"trail", "syntax"},
    {"formula"},
    {"params"},
    {"drivers"},
    {"mapping", "deployment"},
    {"http"},
    {"extract", "replicat", "path"},
    {"admin", "verify"},
    {"cutover"},
    {"console"},
    {"manager"},
    {"cli"},
]
# Oracle is also the maker of GoldenGate, so only its identifiers count.
ENGINES = re.compile(
    r"(?i:postgres|libpq|sqlite|kafka|debezium|mysql|mariadb)|oracle_|ORACLE_|\bora_|\bdpi[A-Z]|LogMiner"
)


def level(folder):
    return next(number for number, layer in enumerate(LAYERS) if folder in layer)


def faults(path):
    parts = path.relative_to(SOURCE).parts
    text = path.read_text()
    own_driver = parts[1] if parts[0] == "drivers" and len(parts) > 2 else None
    for included in re.findall(r'#include "(.+)"', text):
        folders = included.split("/")[:-1]
        if folders[0] != parts[0] and level(folders[0]) >= level(parts[0]):
            yield f"includes {included}, which is not below it"
        if own_driver and folders[0] == "drivers" and folders[1:] not in ([], [own_driver]):
            yield f"includes {included}, of another driver"
    if not own_driver and path.name != "registry.c" and ENGINES.search(text):
        yield "names an engine"


found = [f"{path}: {fault}" for path in SOURCE.rglob("*.[ch]") for fault in faults(path)]
sys.exit("\n".join(found) or None)
