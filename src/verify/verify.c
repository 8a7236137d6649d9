#include "verify/verify.h"

#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "model/table_def_json.h"
#include "verify/repair.h"

enum {
    KEYS_AT_ONCE = 20000, /* and so the most that one halt of the replicats repairs */
    MOST_REPAIRS = 3,
    MOST_FRUITLESS_ROUNDS = 4,
    ROUND_PAUSE_MS = 500,
    JOINING_PAUSE_MS = 2000, /* in which an extract notices a new table */
    SHARE_WORTH_A_SCAN = 8,
};

/* The comparison of one subject in one round. */
typedef struct {
    Verifier *verifier;
    Subject *subject;
    const Matcher *matcher;
    bool is_final; /* what differs now is wrong, and no mere suspect */
    uint64_t counted_rows;
    uint64_t found;
    Buffer key;
} Hearing;

static uint64_t signature_of(const Pairing *pairing)
{
    Buffer text = {0};
    for (size_t i = 0; i < pairing->inflow_count; i++) {
        json_t *json = table_def_to_json(pairing->inflows[i].source);
        if (json != NULL) {
            json_object_del(json, "version");
            json_move_to_buffer(json, &text);
        }
    }
    uint64_t signature = XXH3_64bits(text.data, text.size);
    buffer_free(&text);
    return signature;
}

static bool is_chosen(const Verifier *verifier, const Pairing *pairing)
{
    bool is = verifier->narrowing == NULL;
    for (size_t i = 0; !is && i < pairing->inflow_count; i++)
        is = params_selects(verifier->narrowing, pairing->inflows[i].source->name);
    return is;
}

static Subject *find_subject(const Verifier *verifier, const Pairing *pairing)
{
    return map_get(&verifier->by_key, pairing->key, strlen(pairing->key));
}

static bool add_subject(Verifier *verifier, const Round *round, const Pairing *pairing,
                        Error *error)
{
    Arena *arena = &verifier->arena;
    Subject *subject = arena_new(arena, 1, sizeof(Subject));
    *subject = (Subject){arena_text(arena, pairing->key), arena_text(arena, pairing->label),
                         .signature = signature_of(pairing)};
    verifier->subjects =
        arena_grow(arena, verifier->subjects, verifier->subject_count, sizeof(Subject *));
    verifier->subjects[verifier->subject_count++] = subject;
    *map_place(&verifier->by_key, subject->key, strlen(subject->key)) = subject;
    for (size_t i = 0; i < pairing->inflow_count; i++) {
        const TableDef *source = pairing->inflows[i].source;
        uint64_t rows = 0;
        if (i > 0 && source == pairing->inflows[i - 1].source)
            continue;
        subject->sources =
            arena_grow(arena, subject->sources, subject->source_count, sizeof(char *));
        subject->sources[subject->source_count++] = arena_text(arena, source->label);
        if (!round->source->driver->estimate_rows(round->source, source, &rows, error))
            return false;
        subject->expected_rows += rows;
    }
    return true;
}

static void forget_subjects(Verifier *verifier)
{
    for (size_t i = 0; i < verifier->subject_count; i++)
        suspects_clear(&verifier->subjects[i]->suspects);
    map_free(&verifier->by_key);
    verifier->subjects = NULL;
    verifier->subject_count = 0;
}

void verifier_free(Verifier *verifier)
{
    forget_subjects(verifier);
    arena_free(&verifier->arena);
}

bool verifier_survey(Verifier *verifier, Round *round, Error *error)
{
    forget_subjects(verifier);
    bool ok = round_open(round, &(RoundOptions){verifier->scope}, error);
    for (size_t i = 0; ok && i < round->pairings.count; i++) {
        const Pairing *pairing = round->pairings.items[i];
        ok = !is_chosen(verifier, pairing) || add_subject(verifier, round, pairing, error);
    }
    return ok && (verifier->subject_count > 0 || fail(error, NOTHING_TO_COMPARE));
}

static void tick(Comparison *comparison)
{
    Hearing *hearing = comparison->context;
    Verifier *verifier = hearing->verifier;
    uint64_t rows = atomic_load(&comparison->rows);
    verifier->progress.rows += rows - hearing->counted_rows;
    hearing->counted_rows = rows;
    verifier->listener.progress(verifier->listener.context, &verifier->progress);
}

static bool note_suspect(void *context, const Mismatch *mismatch, Error *error)
{
    Hearing *hearing = context;
    Value key = mismatch->source_key;
    buffer_clear(&hearing->key);
    if (!matcher_follows_keys(hearing->matcher) ||
        (mismatch->source == NULL &&
         !matcher_trace_key(hearing->matcher, mismatch->target, &hearing->key))) {
        suspects_add_all(&hearing->subject->suspects);
        return true;
    }
    if (mismatch->source == NULL)
        key = value_of(hearing->key.data, hearing->key.size);
    return suspects_add(&hearing->subject->suspects, key, hearing->verifier->scope->spill_directory,
                        error);
}

static bool report(void *context, const Mismatch *mismatch, Error *error)
{
    (void)error;
    Hearing *hearing = context;
    const VerifyListener *listener = &hearing->verifier->listener;
    hearing->subject->faults[mismatch->fault] += mismatch->copies;
    hearing->found += mismatch->copies;
    listener->row(listener->context, hearing->subject, hearing->matcher->shape, mismatch);
    return true;
}

/* Extra rows come first, since they may hold the unique values of the others. */
static bool judge(Comparison *comparison, Ledger *ledger, Error *error)
{
    Hearing *hearing = comparison->context;
    Subject *subject = hearing->subject;
    LedgerVisit visit = {.take = hearing->is_final ? report : note_suspect, .context = hearing};
    hearing->found = 0;
    for (; visit.fault < ROW_FAULT_COUNT; visit.fault++) {
        if (!ledger_visit(ledger, &visit, error))
            return false;
    }
    if (hearing->found == 0)
        return true;
    if (!comparison->keeps_whole) {
        subject->is_wrong = true;
        return true;
    }
    if (!repair_rows(comparison, ledger, error))
        return false;
    subject->repaired += hearing->found;
    subject->was_mended = true;
    return true;
}

/* Under AUTOSCHEMA, a column that the target lacks is no choice of the user's. */
static void report_lack(Hearing *hearing, const Inflow *inflow, const char *column)
{
    const VerifyListener *listener = &hearing->verifier->listener;
    Subject *subject = hearing->subject;
    if (column != NULL &&
        (inflow->in_trail == NULL || !inflow->leg->replicat->params.schema.automatic)) {
        if (!subject->has_warned)
            log_message(COLUMN_NOT_COMPARED, column, subject->label, "the target lacks it");
    } else if (!hearing->is_final) {
        suspects_add_all(&subject->suspects);
    } else if (!subject->is_wrong) {
        listener->lack(listener->context, subject, column);
        hearing->found++;
    }
}

static void look_at_columns(Hearing *hearing)
{
    const Matcher *matcher = hearing->matcher;
    const Projection *projection = matcher->ways[0].binding.projection;
    const TableDef *source = projection->source;
    Subject *subject = hearing->subject;
    bool lacks = findings_count(&matcher->findings, MESSAGE_TARGET_COLUMN_MISSING) > 0;
    for (size_t i = 0; lacks && i < source->column_count; i++) {
        if (!source->columns[i].unlogged && !projection_reads(projection, i))
            report_lack(hearing, matcher->pairing->inflows, source->columns[i].name);
    }
    subject->is_wrong |= hearing->found > 0;
    if (subject->has_warned)
        return;
    subject->has_warned = true;
    for (size_t i = 0; i < matcher->shape->column_count; i++) {
        if (matcher->columns[i].why_not != NULL)
            log_message(COLUMN_NOT_COMPARED, matcher->shape->columns[i].name, subject->label,
                        matcher->columns[i].why_not);
    }
    if (matcher->pairing->other_feeder != NULL)
        log_message(EXTRAS_NOT_JUDGED, subject->label, matcher->pairing->other_feeder);
}

static void give_up(Verifier *verifier, Subject *subject, const char *reason)
{
    subject->not_compared = arena_text(&verifier->arena, reason);
    subject->is_due = false;
    suspects_clear(&subject->suspects);
    log_message(TABLE_NOT_COMPARED, subject->label, reason);
}

/* A repair goes by keys where it can, since the replicats wait for it. */
static bool goes_by_keys(const Comparison *comparison, const Subject *subject)
{
    uint64_t count = subject->suspects.count;
    return count > 0 && matcher_follows_keys(comparison->matchers) &&
           signature_of(comparison->pairing) == subject->signature &&
           (comparison->keeps_whole || count <= KEYS_AT_ONCE ||
            count <= subject->expected_rows / SHARE_WORTH_A_SCAN);
}

static bool compare_suspects(Comparison *comparison, Suspects *suspects, Error *error)
{
    bool ok = true;
    do {
        Arena arena = {0};
        Value *keys = NULL;
        size_t count = 0;
        ok = suspects_take(suspects, KEYS_AT_ONCE, &arena, &keys, &count, error) &&
             comparison_of_keys(comparison, keys, count, error);
        arena_free(&arena);
    } while (ok && suspects->count > 0 && !comparison->keeps_whole);
    return ok;
}

static bool compare(Comparison *comparison, Hearing *hearing, Error *error)
{
    Subject *subject = hearing->subject;
    if (!comparison_open(comparison, error))
        return false;
    if (hearing->matcher->obstacle != NULL) {
        give_up(hearing->verifier, subject, hearing->matcher->obstacle);
        return true;
    }
    bool by_keys = goes_by_keys(comparison, subject);
    if (!by_keys) {
        suspects_clear(&subject->suspects);
        subject->signature = signature_of(comparison->pairing);
    }
    look_at_columns(hearing);
    if (!(by_keys ? compare_suspects(comparison, &subject->suspects, error)
                  : comparison_of_all(comparison, error)))
        return false;
    if (!by_keys || subject->rows == 0)
        subject->rows = atomic_load(&comparison->rows);
    return true;
}

static bool check_unfed(const Round *round, const Pairing *pairing, Error *error)
{
    Arena arena = {0};
    const char *name = NULL;
    bool ok =
        pairing_find_stranger(pairing, round->options.scope, round->writer, &arena, &name, error) &&
        (name == NULL || fail(error, REPAIR_NEEDS_DEPLOYMENT, pairing->label, name));
    arena_free(&arena);
    return ok;
}

static bool hear(Verifier *verifier, Round *round, const Pairing *pairing, bool is_final,
                 Error *error)
{
    Subject *subject = find_subject(verifier, pairing);
    Hearing hearing = {verifier, subject, .is_final = is_final};
    Comparison comparison = {
        round, pairing, round->writer != NULL && subject->repairs < MOST_REPAIRS,
        judge, tick,    &hearing};
    hearing.matcher = comparison.matchers;
    bool ok = true;
    if (!pairing->exists) {
        suspects_clear(&subject->suspects);
        report_lack(&hearing, pairing->inflows, NULL);
        subject->is_wrong |= is_final;
        ok = is_final || stop_sleep_ms(JOINING_PAUSE_MS / (int)round->pairings.count, error);
    } else {
        ok = (round->writer == NULL || verifier->scope->is_deployed ||
              check_unfed(round, pairing, error)) &&
             compare(&comparison, &hearing, error);
    }
    comparison_close(&comparison);
    buffer_free(&hearing.key);

    /* Keys that were taken are lost, and one that was traced back may be none to the source. */
    if (!ok && !subject->is_due)
        suspects_add_all(&subject->suspects);
    else if (!ok)
        suspects_clear(&subject->suspects);
    if (!ok)
        return false;
    verifier->progress.finished_tables += subject->is_due && subject->repairs == 0;
    subject->is_due = subject->was_mended && !suspects_remain(&subject->suspects);
    subject->repairs += subject->is_due;
    subject->was_mended &= !subject->is_due;
    return true;
}

/* A round is for the subjects that are due, or else for those with suspects. */
static bool is_called(const Subject *subject, bool for_suspects)
{
    return subject != NULL &&
           (for_suspects ? suspects_remain(&subject->suspects) : subject->is_due);
}

static size_t list_sources(const Verifier *verifier, bool for_suspects, Map *only)
{
    size_t count = 0;
    for (size_t i = 0; i < verifier->subject_count; i++) {
        Subject *subject = verifier->subjects[i];
        for (size_t j = 0; is_called(subject, for_suspects) && j < subject->source_count; j++)
            *map_place(only, subject->sources[j], strlen(subject->sources[j])) = subject;
        count += is_called(subject, for_suspects);
    }
    return count;
}

/* Sets `*is_fruitful` once a subject has been heard. */
static bool hold_round(Verifier *verifier, bool for_suspects, const Map *only, bool *is_fruitful,
                       Error *error)
{
    Round round;
    bool is_final = for_suspects || verifier->host == NULL;
    bool ok = round_open(&round,
                         &(RoundOptions){verifier->scope, verifier->host, verifier->connections,
                                         verifier->repairs && is_final, only},
                         error);
    for (size_t i = 0; ok && i < verifier->subject_count; i++) {
        Subject *subject = verifier->subjects[i];
        if (!is_called(subject, for_suspects))
            continue;
        const Pairing *pairing =
            map_get(&round.pairings.by_key, subject->key, strlen(subject->key));
        if (pairing == NULL)
            give_up(verifier, subject, "its source was dropped or renamed meanwhile");
        else
            ok = hear(verifier, &round, pairing, is_final, error);
        *is_fruitful |= ok;
    }
    round_close(&round);
    return ok;
}

/* Such faults may come of DDL that was newer than the snapshots, or of a key that is none. */
static bool may_pass(const Verifier *verifier, const Error *error)
{
    return error->id == MESSAGE_LOAD_DISTURBED ||
           (verifier->host != NULL &&
            (error->id == MESSAGE_OBJECT_MISSING || error->id == MESSAGE_DATABASE_FAILED ||
             error->id == MESSAGE_LOCK_TIMEOUT || error->id == MESSAGE_DATABASE_BUSY ||
             error->id == MESSAGE_TARGET_NOT_A_TABLE || error->id == MESSAGE_TARGET_REFUSED));
}

bool verifier_settle(Verifier *verifier, Error *error)
{
    verifier->progress = (VerifyProgress){0};
    for (size_t i = 0; i < verifier->subject_count; i++) {
        const Subject *subject = verifier->subjects[i];
        verifier->progress.tables += subject->is_due;
        verifier->progress.expected_rows += subject->is_due || subject->suspects.are_all
                                                ? subject->expected_rows
                                                : subject->suspects.count;
    }
    for (int fruitless = 0;;) {
        Map only = {0};
        bool for_suspects = list_sources(verifier, true, &only) > 0;
        bool has_work = for_suspects || list_sources(verifier, false, &only) > 0;
        bool is_fruitful = false;
        bool ok = !has_work || hold_round(verifier, for_suspects, &only, &is_fruitful, error);
        map_free(&only);
        fruitless = is_fruitful ? 0 : fruitless + 1;
        if (!has_work ||
            (!ok && (!may_pass(verifier, error) || fruitless == MOST_FRUITLESS_ROUNDS)))
            return ok;
        if (!ok)
            log_message(COMPARISON_REPEATED, error->text);
        if (!ok && !stop_sleep_ms(ROUND_PAUSE_MS, error))
            return false;
    }
}

/* Only a table whose wrong rows will be found and mended may have them passed over. */
static bool list_repairable(Verifier *verifier, Round *round, Error *error)
{
    json_t *keys = verifier->host->repairable = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < round->pairings.count; i++) {
        const Pairing *pairing = round->pairings.items[i];
        Comparison comparison = {round, pairing};
        if (find_subject(verifier, pairing) == NULL || !pairing->exists ||
            pairing->other_feeder != NULL)
            continue;
        ok = comparison_open(&comparison, error);
        if (ok && comparison.matchers[0].obstacle == NULL)
            json_put_flag(keys, pairing->key, true);
        comparison_close(&comparison);
    }
    return ok;
}

bool verifier_check_all(Verifier *verifier, Error *error)
{
    Round round;
    bool ok =
        verifier_survey(verifier, &round, error) &&
        (!verifier->repairs || verifier->host == NULL || list_repairable(verifier, &round, error));
    round_close(&round);
    for (size_t i = 0; i < verifier->subject_count; i++)
        verifier->subjects[i]->is_due = true;
    return ok && verifier_settle(verifier, error);
}

bool verifier_found_equal(const Verifier *verifier)
{
    bool is_equal = true;
    for (size_t i = 0; i < verifier->subject_count; i++)
        is_equal &= !verifier->subjects[i]->is_wrong;
    return is_equal;
}
