#include "drivers/postgres/pipeline.h"

#include <stdlib.h>

#include "base/memory.h"
#include "drivers/postgres/binary_copy.h"
#include "drivers/postgres/pipeline_trace.h"
#include "drivers/target.h"

enum {
    MOST_PREPARED = 2000,
    COPY_PIECE = 1024 * 1024,
    FLUSHED_AT_ONCE = 32 * 1024,
};

void pg_parameters_add(PgParameters *parameters, Oid type, const char *data, size_t size)
{
    if (parameters->count == parameters->capacity) {
        parameters->capacity = parameters->capacity * 2 + 16;
        size_t capacity = (size_t)parameters->capacity;
        parameters->types = memory_resize(parameters->types, capacity * sizeof(Oid));
        parameters->values = memory_resize(parameters->values, capacity * sizeof(char *));
        parameters->sizes = memory_resize(parameters->sizes, capacity * sizeof(int));
        parameters->formats = memory_resize(parameters->formats, capacity * sizeof(int));
    }
    int index = parameters->count++;
    parameters->types[index] = type;
    parameters->values[index] = data;
    parameters->sizes[index] = (int)size;
    parameters->formats[index] = 1;
}

void pg_parameters_free(PgParameters *parameters)
{
    free(parameters->types);
    free(parameters->values);
    free(parameters->sizes);
    free(parameters->formats);
    *parameters = (PgParameters){0};
}

static bool sent(PgPipeline *pipeline, int outcome, Error *error)
{
    return outcome == 1 || pg_fail_with_connection(&pipeline->pg, error);
}

/* Takes one statement's answer. One that was skipped after an earlier failure counts as good. */
static bool take_answer(PgPipeline *pipeline, PgExpectation expected, Error *error)
{
    PGresult *result = pg_finish(&pipeline->pg, error);
    if (result == NULL && error_kind(error) == KIND_FATAL && expected.table != NULL)
        error_wrap(error, "%s of %s", change_kind_name(expected.kind), expected.table);
    for (int row = 0; expected.found != NULL && row < PQntuples(result); row++)
        expected.found[(uint64_t)(pg_number(result, row, 0) - 1) % expected.rows] = true;
    bool ok = result != NULL &&
              (expected.table == NULL || PQresultStatus(result) == PGRES_PIPELINE_ABORTED ||
               target_check_row_count(expected.table, expected.kind, expected.rows,
                                      strtoull(PQcmdTuples(result), NULL, 10), error));
    PQclear(result);
    return ok;
}

static bool ends_session(const Error *error)
{
    return error_kind(error) == KIND_RETRY || error_kind(error) == KIND_STOPPED;
}

/* All answers are read even after a failure, so that a rollback can follow. */
static bool drain(PgPipeline *pipeline, Error *error)
{
    PGconn *conn = pipeline->pg.conn;
    size_t count = pipeline->awaited_count;
    pipeline->awaited_count = 0;
    if (!sent(pipeline, PQpipelineSync(conn), error) || !pg_flush(&pipeline->pg, error))
        return false;

    bool ok = true;
    Error later;
    for (size_t i = 0; i < count; i++) {
        Error *fault = ok ? error : &later;
        if (take_answer(pipeline, pipeline->awaited[i], fault))
            continue;
        ok = false;
        if (ends_session(fault)) {
            *error = *fault;
            return false;
        }
    }
    PGresult *sync = NULL;
    if (!pg_next_result(&pipeline->pg, &sync, error))
        return false;
    PQclear(sync);
    return sent(pipeline, PQexitPipelineMode(conn), error) && ok;
}

bool pg_pipeline_send_copy_data(PgPipeline *pipeline, Error *error)
{
    Buffer *data = &pipeline->copy_data;
    bool ok = true;
    if (trace_shows(TRACE_RECORDS) && !pipeline->copies_binary)
        pg_trace_copy_data(data);
    for (size_t done = 0; ok && done < data->size; done += COPY_PIECE) {
        size_t size = data->size - done < COPY_PIECE ? data->size - done : COPY_PIECE;
        ok =
            sent(pipeline, PQputCopyData(pipeline->pg.conn, data->data + done, (int)size), error) &&
            pg_flush(&pipeline->pg, error);
    }
    buffer_clear(data);
    return ok;
}

bool pg_pipeline_settle(PgPipeline *pipeline, Error *error)
{
    if (pipeline->copying) {
        pipeline->copying = false;
        if (pipeline->copies_binary)
            pg_binary_end(&pipeline->copy_data);
        return pg_pipeline_send_copy_data(pipeline, error) &&
               sent(pipeline, PQputCopyEnd(pipeline->pg.conn, NULL), error) &&
               pg_flush(&pipeline->pg, error) && take_answer(pipeline, pipeline->copy, error);
    }
    return PQpipelineStatus(pipeline->pg.conn) == PQ_PIPELINE_OFF || drain(pipeline, error);
}

bool pg_pipeline_begin_copy(PgPipeline *pipeline, const char *sql, const char *table,
                            bool is_binary, Error *error)
{
    if (!pg_pipeline_settle(pipeline, error) || !pg_do(&pipeline->pg, error, sql))
        return false;
    pipeline->copying = true;
    pipeline->copies_binary = is_binary;
    if (is_binary)
        pg_binary_begin(&pipeline->copy_data);
    pipeline->copy = (PgExpectation){table, CHANGE_INSERT, 0};
    return true;
}

/* The statement's name, or NULL in `*name` once there are too many. */
static bool prepare(PgPipeline *pipeline, const char *sql, const PgParameters *parameters,
                    const char **name, Error *error)
{
    Map *prepared = &pipeline->prepared;
    *name = map_get(prepared, sql, strlen(sql));
    if (*name != NULL || prepared->count >= MOST_PREPARED)
        return true;
    char *fresh = arena_format(&prepared->keys, "tailrace_%zu", prepared->count);
    *name = *map_place(prepared, sql, strlen(sql)) = fresh;
    pipeline->awaited[pipeline->awaited_count++] = (PgExpectation){0};
    return sent(pipeline,
                PQsendPrepare(pipeline->pg.conn, fresh, sql, parameters->count, parameters->types),
                error);
}

bool pg_pipeline_send(PgPipeline *pipeline, const char *sql, bool reusable,
                      PgParameters *parameters, PgExpectation expectation, Error *error)
{
    PGconn *conn = pipeline->pg.conn;
    PgParameters given = parameters != NULL ? *parameters : (PgParameters){0};
    if (parameters != NULL)
        parameters->count = 0;

    bool must_settle = pipeline->copying || pipeline->awaited_count + 2 > PG_PIPELINE_DEPTH;
    const char *name = NULL;
    if ((must_settle && !pg_pipeline_settle(pipeline, error)) ||
        !sent(pipeline, PQenterPipelineMode(conn), error) ||
        (reusable && !prepare(pipeline, sql, &given, &name, error)))
        return false;

    if (trace_shows(TRACE_RECORDS))
        pg_trace_statement(sql, &given, expectation);
    pipeline->awaited[pipeline->awaited_count++] = expectation;
    int outcome = name != NULL ? PQsendQueryPrepared(conn, name, given.count, given.values,
                                                     given.sizes, given.formats, 0)
                               : PQsendQueryParams(conn, sql, given.count, given.types,
                                                   given.values, given.sizes, given.formats, 0);

    /* Waiting until the server has taken a large statement keeps us just one ahead of it. */
    size_t size = 0;
    for (int i = 0; i < given.count; i++)
        size += (size_t)given.sizes[i];
    return sent(pipeline, outcome, error) &&
           (size < FLUSHED_AT_ONCE || pg_flush(&pipeline->pg, error));
}

bool pg_pipeline_rollback(PgPipeline *pipeline, const char *statement, Error *error)
{
    Error fault;
    buffer_clear(&pipeline->copy_data);
    if (!pg_pipeline_settle(pipeline, &fault) && ends_session(&fault)) {
        *error = fault;
        return false;
    }

    /* What was to be prepared after a failure never was. */
    map_free(&pipeline->prepared);
    return pg_do(&pipeline->pg, error, statement) && pg_deallocate(&pipeline->pg, error);
}

void pg_pipeline_close(PgPipeline *pipeline)
{
    pg_close(&pipeline->pg);
    map_free(&pipeline->prepared);
    buffer_free(&pipeline->copy_data);
}
