/* Records that are set aside before they go to the trail, in its frames. They stay in memory while
 * they are few. A spill vanishes with the process; a spool has a name and can be made durable. */
#pragma once

#include "trail/record.h"

typedef struct {
    char *path; /* a spool's own, or the directory of a spill */
    bool is_spool;
    size_t memory_limit;
    File file;        /* a spool is open only while in use, since there can be thousands */
    uint64_t written; /* bytes in the file */
    uint64_t synced;
    Buffer pending;
    FrameReader reader;
    bool reading;
} SideFile;

SideFile *side_file_new_spill(const char *directory, size_t memory_limit);

/* Keeps the first `durable_size` bytes of the file at `path`, and appends after them. */
SideFile *side_file_new_spool(const char *path, uint64_t durable_size, size_t memory_limit);

/* Leaves a spool's file in place. */
void side_file_free(SideFile *side);

bool side_file_append(SideFile *side, const Record *record, Error *error);
bool side_file_append_frame(SideFile *side, const Frame *frame, Error *error);
uint64_t side_file_size(const SideFile *side);

/* Moves what is in memory to the file; the second makes it durable too. */
bool side_file_unload(SideFile *side, Error *error);
bool side_file_sync(SideFile *side, Error *error);

/* Yields each frame from the first, then FRAME_AT_LIMIT, and then starts over. Damage comes as
 * FRAME_FAILED. Nothing may be appended in mid-pass. */
FrameResult side_file_next(SideFile *side, Frame *frame, Error *error);
