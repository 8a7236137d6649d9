/* Who may read, and who may give commands. A grant of a trail counts for nothing here. */
#pragma once

#include "http/callers.h"

typedef struct {
    Access access;
    Caller caller;
} Pass;

/* A zeroed Gate lets nobody in. */
typedef struct {
    Pass *passes;
    size_t count;
    bool is_on_loopback;
    const char *token_path; /* of the deployment's own token; NULL if that is not in use */
    Arena arena;
} Gate;

/* The settings must outlive it. */
bool gate_read(Gate *gate, const char *directory, const ListenerSettings *settings, Error *error);

/* Unless an ALLOW gives control to someone, the holder of a file in dircrd has it. */
bool gate_provide_token(Gate *gate, const char *directory, Error *error);
void gate_free(Gate *gate);

/* `*pass` becomes the best that the request shows, or NULL. Any thread may call it. */
bool gate_admit(const Gate *gate, const HttpRequest *request, Access needed, const Pass **pass,
                Error *error);
