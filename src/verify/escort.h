/* Runs those groups of a scope that are stopped, as children, until a command is done with them. */
#pragma once

#include "verify/scope.h"

/* A zeroed one has started none. */
typedef struct {
    const Group **groups;
    pid_t *pids; /* 0 once it has ended */
    size_t count;
    Arena arena;
} Escort;

/* None is started twice. */
bool escort_start(Escort *escort, const Scope *scope, Error *error);

/* Fails if a group of the scope has ended, with its own error if it has one. */
bool escort_check(Escort *escort, const Scope *scope, Error *error);

void escort_end(Escort *escort);
