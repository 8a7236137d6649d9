/* The routes that answer with data: /api/v1, /metrics and /health. */
#pragma once

#include "console/gate.h"
#include "console/sampler.h"

typedef struct {
    const char *directory;
    Gate gate;
    Errands errands;
    Sampler *sampler; /* there before the first request */
    atomic_int slow_reads;
    atomic_int commands;
} Api;

/* Appends to an array of ARENA_PUSH, whose arena must outlive the server. */
void api_add_routes(Api *api, Arena *arena, HttpRoute **routes, size_t *count);
