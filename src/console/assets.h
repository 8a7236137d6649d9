/* The files of page/, which embed.py builds into the program. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path;
    const char *type;
    const unsigned char *data;
    size_t size;
} Asset;

extern const Asset console_assets[];
extern const size_t console_asset_count;
