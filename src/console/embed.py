"""Writes the page's files as the C array of assets.h. Takes the output, and then the files."""

import sys
from pathlib import Path

TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}

output, *files = map(Path, sys.argv[1:])
lines = ['#include "console/assets.h"', "const Asset console_assets[] = {"]
for file in files:
    data = file.read_bytes()
    route = "/" if file.name == "index.html" else f"/console/{file.name}"
    array = f"(const unsigned char[]){{{','.join(map(str, data))}}}"
    lines.append(f'{{"{route}", "{TYPES[file.suffix]}", {array}, {len(data)}}},')
lines += ["};", f"const size_t console_asset_count = {len(files)};", ""]
output.write_text("\n".join(lines))
