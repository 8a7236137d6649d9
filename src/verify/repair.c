#include "verify/repair.h"

#include "base/crash_point.h"

typedef struct {
    Target *target;
    Matcher matcher;
    Value *after;
} Mender;

static bool remove_row(Mender *mender, const Mismatch *mismatch, Error *error)
{
    Target *target = mender->target;
    const TargetDriver *driver = target->driver;
    TargetTable *table = mender->matcher.table;
    RowSet row = {&mismatch->target, 1};
    bool ok = true;
    if (table->source->key_count == 0 || mismatch->copies == 1) {
        for (uint64_t i = 0; ok && i < mismatch->copies; i++)
            ok = driver->remove(target, table, row, error);
        return ok;
    }
    ok = driver->settle(target, error);
    table->matches_many = true;
    ok = ok && driver->remove(target, table, row, error) && driver->settle(target, error);
    table->matches_many = false;
    return ok;
}

/* Only what differs is set, so that what is not compared stays. */
static bool update_row(Mender *mender, const Mismatch *mismatch, Error *error)
{
    TargetTable *table = mender->matcher.table;
    for (size_t i = 0; i < table->source->column_count; i++)
        mender->after[i] = mismatch->differs[i] || table_def_in_key(table->source, i)
                               ? mismatch->source[i]
                               : (Value){.state = VALUE_UNCHANGED};
    return target_table_check_limits(table, mender->after, error) &&
           mender->target->driver->update_one(mender->target, table, mismatch->source,
                                              mender->after, error);
}

static bool insert_row(Mender *mender, const Mismatch *mismatch, Error *error)
{
    TargetTable *table = mender->matcher.table;
    bool ok = target_table_check_limits(table, mismatch->source, error);
    for (uint64_t i = 0; ok && i < mismatch->copies; i++)
        ok = mender->target->driver->load(mender->target, table, mismatch->source, error);
    return ok;
}

static bool mend_row(void *context, const Mismatch *mismatch, Error *error)
{
    return (mismatch->fault == ROW_EXTRA       ? remove_row
            : mismatch->fault == ROW_DIFFERENT ? update_row
                                               : insert_row)(context, mismatch, error);
}

/* The checkpoint is committed again as it is, which fails if a replicat has moved it meanwhile. */
static bool mend_all(Mender *mender, const Round *round, Ledger *ledger, Replacing replacing,
                     Error *error)
{
    Target *target = mender->target;
    const Host *host = round->options.host;
    TargetCheckpoint checkpoint = {0};
    bool ok = (host == NULL || target->driver->read_checkpoint(target, &checkpoint, error)) &&
              target->driver->begin(target, error);
    for (int fault = 0; ok && fault < ROW_FAULT_COUNT; fault++)
        ok = ledger_visit(ledger, &(LedgerVisit){(RowFault)fault, replacing, mend_row, mender},
                          error);
    crash_point("repair-written");
    ok = ok && target->driver->commit(target, host != NULL ? host->halts[0] : checkpoint.trail,
                                      host != NULL ? &checkpoint : NULL, error);
    buffer_free(&checkpoint.source_position);
    return ok;
}

/* Rows that have traded unique values cannot be updated one by one. */
static bool may_replace(const Matcher *matcher)
{
    bool may = matcher->table->has_other_unique_keys && !matcher->table->has_own_columns;
    for (size_t i = 0; i < matcher->shape->column_count; i++)
        may &= matcher->columns[i].is_compared || !matcher->table->stored[i];
    return may;
}

bool repair_rows(Comparison *comparison, Ledger *ledger, Error *error)
{
    const Round *round = comparison->round;
    Mender mender = {round->writer};
    Matcher *matcher = &mender.matcher;
    bool ok =
        matcher_open(matcher, comparison->pairing, comparison->existing, round->writer, error) &&
        findings_check(&matcher->findings, error);
    if (ok) {
        mender.after = arena_new(&matcher->arena, matcher->shape->column_count, sizeof(Value));
        ok = mend_all(&mender, round, ledger, REPLACE_REPEATED, error) ||
             (error_kind(error) == KIND_REJECTED && may_replace(matcher) &&
              round->writer->driver->rollback(round->writer, error) &&
              mend_all(&mender, round, ledger, REPLACE_ALL, error));
    }
    if (!ok && (error_kind(error) == KIND_REJECTED || error->numbers[0] != '\0')) {
        Error cause = *error;
        fail(error, REPAIR_REFUSED, comparison->pairing->label, cause.text);
    }
    if (!ok)
        round->writer->driver->rollback(round->writer, &(Error){0});
    matcher_close(matcher);
    return ok;
}
