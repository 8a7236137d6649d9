/* The groups that carry one source into one target. */
#pragma once

#include "deployment/group.h"
#include "drivers/source.h"
#include "drivers/target.h"

typedef struct {
    Group *extract; /* NULL if it is in another deployment */
    size_t trail;   /* among the extract's */
    Group *replicat;
} Leg;

typedef struct {
    const char *source_url;
    const char *target_url;
    const char *spill_directory;
    Leg *legs;
    size_t leg_count;
    bool is_deployed; /* else its groups are made up from a command line, and never run */
    GroupList groups;
    SavedEnvironment environments[2];
    Arena arena;
} Scope;

/* Both URLs may be NULL, where the deployment leaves no doubt. It has no legs if no replicat fits.
 * Close it whether or not this succeeds. */
bool scope_find(Scope *scope, const char *directory, const char *source_url, const char *target_url,
                Error *error);

/* Of two groups that are in no deployment, and that outlive it. */
void scope_make_up(Scope *scope, Group *extract, Group *replicat);
void scope_close(Scope *scope);

/* Whether changes may yet reach the target, now or at the groups' next start. */
bool scope_has_stream(const Scope *scope);

/* The first group that is needed for that, and is not running; or NULL. */
const Group *scope_find_stopped(const Scope *scope);

SourceOptions scope_source_options(const Scope *scope);
TargetOptions scope_target_options(const Scope *scope, bool read_only);
