/* What `sync` is asked to do, as two ordinary parameter files. */
#pragma once

#include "cli/options.h"
#include "deployment/group.h"

#define JOB_EXTRACT "extract"
#define JOB_REPLICAT "replicat"

typedef struct {
    Group extract;
    Group replicat;
    Buffer extract_text;
    Buffer replicat_text;
    bool resuming;       /* the extract has a checkpoint, or is to be rebuilt or to start over */
    bool same_databases; /* and it was made with these URLs */
    Arena arena;
} Job;

/* Changes no file. Free the job whether or not this succeeds. */
bool job_build(Job *job, const Options *options, bool prepare_source, Error *error);

/* The groups of a first start, whatever the directory has. */
bool job_make_up(Job *job, const Options *options, Error *error);
bool job_write_files(Job *job, Error *error);
void job_free(Job *job);
