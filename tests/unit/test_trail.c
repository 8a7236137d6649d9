#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "trail/reader.h"
#include "trail/side_file.h"
#include "trail/writer.h"

enum {
    FILE_SIZE = 700,
    ROWS_PER_TRANSACTION = 3,
};

typedef struct {
    char directory[40];
    char trail[48];
    TrailOptions options;
    TrailWriter *writer;
    TrailPosition start;
    TableDef *table;
    Error error;
} Fixture;

static int set_up(void **state)
{
    Fixture *f = *state = memory_new(1, sizeof(Fixture));
    snprintf(f->directory, sizeof(f->directory), "/tmp/tailrace-unit-XXXXXX");
    assert_non_null(mkdtemp(f->directory));
    snprintf(f->trail, sizeof(f->trail), "%s/aa", f->directory);
    f->options = (TrailOptions){f->trail, "a source", FILE_SIZE};
    f->writer = trail_writer_create(&f->options, &f->error);
    f->start = trail_writer_position(f->writer);
    f->table = make_table(1, "kv", 1);
    return 0;
}

static int tear_down(void **state)
{
    Fixture *f = *state;
    trail_writer_close(f->writer);
    bool removed = trail_remove(f->trail, &f->error) && rmdir(f->directory) == 0;
    table_def_free(f->table);
    free(f);
    return !removed;
}

static void append(Fixture *f, Record record)
{
    assert_true(trail_writer_append(f->writer, &record, &f->error));
}

/* Transaction `number` commits at the position of that name, and its rows have it as their key. */
static void write_transactions(Fixture *f, int first, int last)
{
    for (int number = first; number <= last; number++) {
        char text[16];
        snprintf(text, sizeof(text), "%d", number);
        Value row[] = {text_value(text), {.state = VALUE_NULL}};
        append(f, (Record){RECORD_BEGIN});
        for (int i = 0; i < ROWS_PER_TRANSACTION; i++)
            append(f, (Record){RECORD_CHANGE, f->table, .change = {CHANGE_INSERT, .after = row}});
        append(f, (Record){RECORD_COMMIT, .position = text});
    }
}

/* Reads to the end or to a fault, checking that transactions come whole and in order. Returns the
 * number of the last one. */
static int read_transactions(Fixture *f, TrailPosition start, int previous, TrailResult ending)
{
    TrailReader *reader = trail_reader_new(f->trail, TRAIL_FOLLOW, start);
    Record record;
    TrailResult result;
    int rows = 0;
    while ((result = trail_reader_next(reader, &record, &f->error)) == TRAIL_RECORD) {
        char expected[16];
        snprintf(expected, sizeof(expected), "%d", previous + 1);
        rows = record.kind == RECORD_BEGIN ? 0 : rows + (record.kind == RECORD_CHANGE);
        if (record.kind == RECORD_CHANGE)
            assert_true(value_equal(record.change.after[0], text_value(expected)));
        if (record.kind == RECORD_COMMIT) {
            assert_string_equal(record.position, expected);
            assert_int_equal(rows, ROWS_PER_TRANSACTION);
            previous++;
        }
    }
    assert_int_equal(result, ending);
    trail_reader_free(reader);
    return previous;
}

static void read_file(Fixture *f, const char *path, Buffer *contents)
{
    assert_true(file_read_whole(path, SIZE_MAX, contents, &f->error));
}

static void write_file(Fixture *f, const char *path, const Buffer *contents, size_t size)
{
    File file = {0};
    assert_true(file_open(&file, path, O_WRONLY | O_CREAT, &f->error));
    assert_true(file_write(&file, 0, contents->data, size, &f->error));
    assert_true(file_truncate(&file, size, &f->error));
    file_close(&file);
}

static void readers_stop_at_the_mark_and_start_at_any_commit(void **state)
{
    Fixture *f = *state;
    TrailPosition ends[31];
    for (int number = 1; number <= 30; number++) {
        write_transactions(f, number, number);
        ends[number] = trail_writer_position(f->writer);
        if (number == 20)
            assert_true(trail_writer_sync(f->writer, &f->error));
    }
    assert_true(ends[30].sequence > ends[20].sequence);
    assert_int_equal(read_transactions(f, (TrailPosition){0}, 0, TRAIL_END), 20);
    assert_true(trail_writer_sync(f->writer, &f->error));
    for (int number = 1; number <= 30; number++)
        assert_int_equal(read_transactions(f, ends[number], number, TRAIL_END), 30);
}

static void note_commit(void *last, const Record *record)
{
    if (record->kind == RECORD_COMMIT)
        *(int *)last = (int)strtol(record->position, NULL, 10);
}

static void any_damaged_or_missing_byte_before_the_mark_is_an_error(void **state)
{
    Fixture *f = *state;
    write_transactions(f, 1, 6);
    assert_true(trail_writer_sync(f->writer, &f->error));
    assert_int_equal(trail_writer_position(f->writer).sequence, 1);
    for (uint64_t sequence = 0; sequence <= 1; sequence++) {
        char *path = trail_file_path(f->trail, sequence);
        Buffer intact = {0};
        read_file(f, path, &intact);
        for (size_t at = 0; at < intact.size * 2; at++) {
            char *byte = &intact.data[at / 2];
            *byte = (char)(*byte ^ 1 << at / 2 % 8);
            write_file(f, path, &intact, at % 2 == 0 ? intact.size : at / 2);
            *byte = (char)(*byte ^ 1 << at / 2 % 8);

            assert_true(read_transactions(f, f->start, 0, TRAIL_FAILED) < 6);
            assert_int_equal(f->error.id, MESSAGE_TRAIL_DAMAGED);
            assert_contains(f->error.text, path);
            assert_null(
                trail_writer_recover(&f->options, f->start, note_commit, &(int){0}, &f->error));
        }
        write_file(f, path, &intact, intact.size);
        buffer_free(&intact);
        free(path);
    }
}

/* What is beyond the mark may reach the disk up to any byte, in the file that was open and in its
 * successor. */
static void a_tail_torn_at_any_byte_is_repaired(void **state)
{
    Fixture *f = *state;
    char *paths[] = {trail_file_path(f->trail, 0), trail_file_path(f->trail, 1),
                     trail_mark_path(f->trail)};
    Buffer saved[3] = {0};
    write_transactions(f, 1, 2);
    assert_true(trail_writer_sync(f->writer, &f->error));
    size_t durable = trail_writer_position(f->writer).offset;
    read_file(f, paths[2], &saved[2]);
    write_transactions(f, 3, 6);
    assert_true(trail_writer_sync(f->writer, &f->error));
    read_file(f, paths[0], &saved[0]);
    read_file(f, paths[1], &saved[1]);

    /* Each repair is logged. */
    int log = dup(STDERR_FILENO);
    close(STDERR_FILENO);
    int nowhere = open("/dev/null", O_WRONLY);
    int last_before = 2;
    for (size_t kept = durable; kept <= saved[0].size + saved[1].size; kept++) {
        assert_true(trail_keep_only(f->trail, 0, 0, &f->error));
        write_file(f, paths[0], &saved[0], kept < saved[0].size ? kept : saved[0].size);
        if (kept > saved[0].size)
            write_file(f, paths[1], &saved[1], kept - saved[0].size - 1);
        write_file(f, paths[2], &saved[2], saved[2].size);

        int last = 0;
        trail_writer_close(f->writer);
        f->writer = trail_writer_recover(&f->options, f->start, note_commit, &last, &f->error);
        assert_non_null(f->writer);
        assert_in_range(last, last_before, last_before + 1);
        last_before = last;
        write_transactions(f, last + 1, 9);
        assert_true(trail_writer_sync(f->writer, &f->error));
        assert_int_equal(read_transactions(f, f->start, 0, TRAIL_END), 9);
    }
    dup2(log, nowhere);
    close(log);
    assert_int_equal(last_before, 5);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        buffer_free(&saved[i]);
        free(paths[i]);
    }
}

static void optional_records_are_skipped_and_unknown_mandatory_ones_refused(void **state)
{
    Fixture *f = *state;
    const Frame optional = {RECORD_FIRST_OPTIONAL, "later", 5};
    const Frame mandatory = {RECORD_FIRST_OPTIONAL - 1, "later", 5};
    assert_true(trail_writer_append_frame(f->writer, NULL, &optional, &f->error));
    write_transactions(f, 1, 1);
    assert_true(trail_writer_append_frame(f->writer, NULL, &mandatory, &f->error));
    write_transactions(f, 2, 2);
    assert_true(trail_writer_sync(f->writer, &f->error));
    assert_int_equal(read_transactions(f, f->start, 0, TRAIL_FAILED), 1);
    assert_int_equal(f->error.id, MESSAGE_TRAIL_RECORD_UNKNOWN);
}

static void a_position_in_another_incarnation_is_refused(void **state)
{
    Fixture *f = *state;
    trail_writer_close(f->writer);
    f->writer = trail_writer_create(&f->options, &f->error);
    write_transactions(f, 1, 1);
    assert_true(trail_writer_sync(f->writer, &f->error));
    assert_int_equal(read_transactions(f, f->start, 0, TRAIL_FAILED), 0);
    assert_int_equal(f->error.id, MESSAGE_TRAIL_REPLACED);
}

static void assert_frames(SideFile *side, const char *expected)
{
    Frame frame;
    Error error;
    for (; *expected != '\0'; expected++) {
        assert_int_equal(side_file_next(side, &frame, &error), FRAME_READ);
        assert_int_equal(frame.payload[0], *expected);
    }
    assert_int_equal(side_file_next(side, &frame, &error), FRAME_AT_LIMIT);
}

static void a_spool_resumes_at_its_durable_size(void **state)
{
    Fixture *f = *state;
    char *path = trail_file_path(f->trail, 99);
    SideFile *spool = side_file_new_spool(path, 0, 1000);
    assert_true(side_file_append_frame(spool, &(Frame){1, "a", 1}, &f->error));
    assert_frames(spool, "a");
    assert_true(side_file_sync(spool, &f->error));
    uint64_t durable = side_file_size(spool);
    assert_true(side_file_append_frame(spool, &(Frame){1, "bbbb", 4}, &f->error));
    assert_frames(spool, "ab");
    side_file_free(spool);

    spool = side_file_new_spool(path, durable, 1000);
    assert_true(side_file_append_frame(spool, &(Frame){1, "c", 1}, &f->error));
    assert_frames(spool, "ac");
    assert_int_equal(truncate(path, 3), 0);
    assert_int_equal(side_file_next(spool, &(Frame){0}, &f->error), FRAME_FAILED);
    side_file_free(spool);
    free(path);
}

int run_trail_tests(void)
{
#define TRAIL_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest trail[] = {
        TRAIL_TEST(readers_stop_at_the_mark_and_start_at_any_commit),
        TRAIL_TEST(any_damaged_or_missing_byte_before_the_mark_is_an_error),
        TRAIL_TEST(a_tail_torn_at_any_byte_is_repaired),
        TRAIL_TEST(optional_records_are_skipped_and_unknown_mandatory_ones_refused),
        TRAIL_TEST(a_position_in_another_incarnation_is_refused),
        TRAIL_TEST(a_spool_resumes_at_its_durable_size),
    };
    return cmocka_run_group_tests(trail, NULL, NULL);
}
