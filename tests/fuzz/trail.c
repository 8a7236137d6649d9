/* A piece is a record's kind and its payload. They get true checksums, or nothing else would be
 * read.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/table_def_json.h"
#include "model/table_diff.h"
#include "path/intake.h"
#include "support.h"
#include "targets.h"
#include "trail/reader.h"

static void touch_record(const Record *record)
{
    Arena arena = {0};
    Buffer out = {0};
    if (record->kind == RECORD_CHANGE)
        fuzz_touch_change(&record->change);
    if (record->kind == RECORD_TABLE) {
        TableDef *copy = table_def_copy(record->table);
        assert_non_null(copy);
        table_diff(record->table, copy, &arena);
        table_def_free(copy);
    }
    if (record->kind != RECORD_HEADER)
        record_encode(record, &out);
    buffer_free(&out);
    arena_free(&arena);
}

void fuzz_trail(Cursor input)
{
    RecordDecoder decoder = {0};
    while (input.left > 0) {
        Cursor piece = fuzz_take_piece(&input);
        Record record;
        if (piece.left > 0 &&
            record_decode(&decoder,
                          &(Frame){(unsigned char)piece.next[0], piece.next + 1, piece.left - 1},
                          &record))
            touch_record(&record);
        free((void *)piece.next);
    }
    record_decoder_free(&decoder);
}

/* A piece of the kind 0 goes in as it is. */
static void write_file(Cursor input, TrailPosition start, Buffer *bytes)
{
    Error error;
    trail_header_encode(start, (TrailContents){"source"}, bytes, &error);
    while (input.left > 0) {
        Cursor piece = fuzz_take_piece(&input);
        const char *whole = piece.next;
        unsigned kind = cursor_byte(&piece);
        size_t frame = kind != 0 ? frame_begin(bytes, kind) : 0;
        buffer_add(bytes, piece.next, piece.left);
        if (kind != 0)
            frame_finish(bytes, frame, trail_salt(start), &error);
        free((void *)whole);
    }
}

static void read_and_remove(const char *directory, TrailPosition start)
{
    char *trail = memory_format("%s/dirdat/aa", directory);
    char *folder = memory_format("%s/dirdat", directory);
    TrailReader *reader = trail_reader_new(trail, TRAIL_FOLLOW, start);
    Error error;
    for (Record record; trail_reader_next(reader, &record, &error) == TRAIL_RECORD;)
        touch_record(&record);
    trail_reader_free(reader);
    FileList files;
    assert_true(file_list(folder, "", &files, &error));
    for (size_t i = 0; i < files.count; i++)
        unlink(arena_format(&files.arena, "%s/%s", folder, files.names[i]));
    assert_true(rmdir(folder) == 0 && rmdir(directory) == 0);
    arena_free(&files.arena);
    free(folder);
    free(trail);
}

/* The request's header, its heartbeat, and then records, which are sent in two halves. */
void fuzz_receiver(Cursor input)
{
    Arena arena = {0};
    Buffer bytes = {0};
    Error error;
    char *header = fuzz_take_text(&input);
    char *heartbeat = fuzz_take_text(&input);
    Delivery delivery = {"sender", "127.0.0.1", 1, .is_plain = heartbeat[0] != 'z'};
    if (offer_decode(header, &arena, &delivery.offer, &error)) {
        char *directory = arena_format(&arena, "%s/tailrace-fuzz-XXXXXX",
                                       getenv("TMPDIR") != NULL ? getenv("TMPDIR") : P_tmpdir);
        assert_true(mkdtemp(directory) != NULL &&
                    file_make_directory(arena_format(&arena, "%s/dirdat", directory), &error));
        TrailPosition start = delivery.offer.start;
        delivery.offer.heartbeat = heartbeat;
        write_file(input, start, &bytes);
        const Buffer halves[] = {{bytes.data, bytes.size / 2},
                                 {bytes.data + bytes.size / 2, bytes.size - bytes.size / 2}};
        for (size_t i = 0; i < COUNT_OF(halves); i++) {
            Intake *intake = intake_new(directory, "aa");
            json_t *reply = json_object();
            delivery.body = &halves[i];
            intake_serve(intake, &delivery, reply, &error);
            delivery.offer.start.offset += halves[i].size;
            json_decref(reply);
            intake_free(intake);
        }
        read_and_remove(directory, start);
    }
    free(header);
    free(heartbeat);
    buffer_free(&bytes);
    arena_free(&arena);
}
