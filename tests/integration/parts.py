"""The quick part has one case of each test that is not marked `slow`. The rest has all others."""

import os
import random
from collections import defaultdict

PART = os.environ.get("TAILRACE_TEST_PART")
SEED = os.environ.get("TAILRACE_TEST_SEED", "1")


def quick_part(items):
    cases = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow") and not item.get_closest_marker("skip"):
            cases[item.nodeid.partition("[")[0]].append(item)
    return {random.Random(SEED + test).choice(each) for test, each in cases.items()}


def keep_part(config, items):
    if PART is None:
        return
    quick = quick_part(items)
    wanted = {"quick": quick, "rest": set(items) - quick}[PART]
    config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
    items[:] = [item for item in items if item in wanted]
