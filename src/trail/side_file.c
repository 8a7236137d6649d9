#include "trail/side_file.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"

SideFile *side_file_new_spill(const char *directory, size_t memory_limit)
{
    SideFile *side = memory_new(1, sizeof(SideFile));
    side->path = memory_text(directory);
    side->memory_limit = memory_limit;
    return side;
}

SideFile *side_file_new_spool(const char *path, uint64_t durable_size, size_t memory_limit)
{
    SideFile *side = side_file_new_spill(path, memory_limit);
    side->is_spool = true;
    side->written = side->synced = durable_size;
    return side;
}

static void end_pass(SideFile *side)
{
    if (side->written > 0)
        buffer_free(&side->reader.window);
    side->reading = false;
}

void side_file_free(SideFile *side)
{
    if (side == NULL)
        return;
    file_close(&side->file);
    if (side->reading)
        end_pass(side);
    buffer_free(&side->pending);
    free(side->path);
    free(side);
}

uint64_t side_file_size(const SideFile *side)
{
    return side->written + side->pending.size;
}

static bool open_file(SideFile *side, Error *error)
{
    if (side->file.path != NULL)
        return true;
    if (!side->is_spool)
        return file_open_temporary(&side->file, side->path, error);
    return file_open(&side->file, side->path, O_RDWR | (side->written == 0 ? O_CREAT : 0), error);
}

static void close_if_spool(SideFile *side)
{
    if (side->is_spool)
        file_close(&side->file);
}

bool side_file_unload(SideFile *side, Error *error)
{
    if (side->pending.size == 0)
        return true;
    if (!open_file(side, error) ||
        !file_write(&side->file, side->written, side->pending.data, side->pending.size, error))
        return false;
    side->written += side->pending.size;
    buffer_clear(&side->pending);
    if (side->is_spool)
        buffer_free(&side->pending);
    close_if_spool(side);
    return true;
}

bool side_file_sync(SideFile *side, Error *error)
{
    if (side->synced == side_file_size(side))
        return true;
    if (!side_file_unload(side, error) || !open_file(side, error) ||
        !file_sync(&side->file, error) ||
        (side->synced == 0 && !file_sync_parent(side->path, error)))
        return false;
    side->synced = side->written;
    close_if_spool(side);
    return true;
}

static bool finish_frame(SideFile *side, size_t start, Error *error)
{
    return frame_finish(&side->pending, start, side->written, error) &&
           (side->pending.size < side->memory_limit || side_file_unload(side, error));
}

bool side_file_append(SideFile *side, const Record *record, Error *error)
{
    size_t start = frame_begin(&side->pending, record->kind);
    record_encode(record, &side->pending);
    return finish_frame(side, start, error);
}

bool side_file_append_frame(SideFile *side, const Frame *frame, Error *error)
{
    size_t start = frame_begin(&side->pending, frame->kind);
    buffer_add(&side->pending, frame->payload, frame->size);
    return finish_frame(side, start, error);
}

static bool start_pass(SideFile *side, Error *error)
{
    side->reader = (FrameReader){.file = &side->file};
    if (side->written == 0)
        side->reader.window = side->pending; /* lent: all is in it, so it is never filled */
    else if (!side_file_unload(side, error) || !open_file(side, error))
        return false;
    side->reading = true;
    return true;
}

FrameResult side_file_next(SideFile *side, Frame *frame, Error *error)
{
    if (!side->reading && !start_pass(side, error))
        return FRAME_FAILED;
    FrameResult result = frame_read(&side->reader, side_file_size(side), frame, error);
    if (result == FRAME_READ)
        return result;
    if (result == FRAME_DAMAGED) {
        fail(error, STATE_DAMAGED, side->path, side->reader.offset);
        result = FRAME_FAILED;
    }
    end_pass(side);
    close_if_spool(side);
    return result;
}
