#include "drivers/postgres/tracking.h"

#include "base/text.h"
#include "drivers/postgres/describe.h"
#include "drivers/postgres/publication.h"
#include "drivers/postgres/survey.h"

static PgTracked *track(PgSource *source, int64_t oid)
{
    PgTracked *tracked = arena_new(&source->arena, 1, sizeof(PgTracked));
    tracked->oid = oid;
    map_put_id(&source->tracked, (uint64_t)oid, tracked);
    source->tracked_version++;
    return tracked;
}

static void add_part(PgSource *source, PgTracked *tracked, PgKnownPart part)
{
    *ARENA_PUSH(&source->arena, tracked->parts, tracked->part_count) = part;
    map_put_id(&source->tracked_by_part, (uint64_t)part.oid, tracked);
}

static PgKnownPart known_part(const PgPart *part)
{
    return (PgKnownPart){part->oid, part->attachment, part->file, part->holds_rows};
}

/* Each addition to a publication gets a new OID, so their sum tells a table that has stayed in it
 * from one that left and came back. */
static int64_t membership_of(const PgTable *table)
{
    int64_t sum = 0;
    for (size_t i = 0; i < table->part_count; i++)
        sum += pg_part_is_published(table, &table->parts[i]) ? table->parts[i].membership : 0;
    return sum;
}

static bool changed(const PgTable *table, const char *how, const PgPart *part, Error *error)
{
    Buffer text = {0};
    buffer_format(&text, "%s%s%s", part != NULL ? part->name : "", part != NULL ? " " : "", how);
    fail(error, DEFINITION_CHANGED, table->label, buffer_text(&text));
    buffer_free(&text);
    return false;
}

/* A rewrite for ALTER ... USING changes rows without logging them. One for VACUUM FULL does not,
 * but it too touches the catalog row of a column that older rows lacked. */
static bool column_was_altered(const char *old_stamps, const char *new_stamps)
{
    int64_t old[3] = {0};
    int64_t new[3] = {0};
    for (size_t i = 0; pg_next_number(&old_stamps, &old[i]) && pg_next_number(&new_stamps, &new[i]);
         i = (i + 1) % 3) {
        bool was_filled_in = old[1] && !new[1] && old[2] == new[2];
        if (i == 2 && old[0] != new[0] && !was_filled_in)
            return true;
    }
    return false;
}

static bool check_parts(const PgSource *source, const PgTracked *tracked, const PgTable *table,
                        const Map *current, Error *error)
{
    for (size_t i = 0; i < tracked->part_count; i++) {
        const PgKnownPart *known = &tracked->parts[i];
        const PgPart *part = map_get_id(current, (uint64_t)known->oid);
        if (part == NULL || part->attachment != known->attachment)
            return changed(table, "a partition was detached or dropped", NULL, error);
        if (part->file != known->file &&
            column_was_altered(tracked->column_stamps, table->column_stamps))
            return changed(table, "a column was altered and the rows were rewritten", NULL, error);
    }
    for (size_t i = 0; i < table->part_count; i++) {
        const PgPart *part = &table->parts[i];
        bool known = map_get_id(&source->tracked_by_part, (uint64_t)part->oid) == tracked;
        if (!part->is_logged)
            return changed(table, "is not logged", part, error);
        if (!known && !part->born_a_partition)
            return changed(table, "was attached or rewritten, and may have brought rows along",
                           part, error);
        if (!known && !table->publish_root)
            return changed(table, "is a new partition, which needs a primary key to be followed",
                           part, error);
    }
    return true;
}

static bool check_known(PgSource *source, PgTracked *tracked, const PgTable *table, Error *error)
{
    Map current = {0};
    for (size_t i = 0; i < table->part_count; i++)
        map_put_id(&current, (uint64_t)table->parts[i].oid, &table->parts[i]);
    bool ok = check_parts(source, tracked, table, &current, error);
    if (ok && membership_of(table) != tracked->membership) {
        ok =
            fail(error, CAPTURE_TAMPERED, source->object_name, "a table was taken out or filtered");
        error_wrap(error, "%s", table->label);
    }
    for (size_t i = 0; ok && i < tracked->part_count; i++)
        tracked->parts[i] = known_part(map_get_id(&current, (uint64_t)tracked->parts[i].oid));
    if (ok && !text_equal(tracked->column_stamps, table->column_stamps))
        tracked->column_stamps = arena_text(&source->arena, table->column_stamps);
    map_free(&current);
    return ok;
}

static bool admit(PgSource *source, const TableDef *def, PgTable *table, Error *error)
{
    if (!pg_publication_add(source, table, error))
        return false;
    PgTracked *tracked = track(source, table->oid);
    tracked->def = def;
    tracked->membership = membership_of(table);
    tracked->column_stamps = arena_text(&source->arena, table->column_stamps);
    for (size_t i = 0; i < table->part_count; i++)
        add_part(source, tracked, known_part(&table->parts[i]));
    return true;
}

static void forget_the_rest(PgSource *source)
{
    size_t index = 0;
    for (PgTracked *tracked; (tracked = map_next(&source->tracked, &index)) != NULL;) {
        if (tracked->def != NULL)
            continue;
        /* Not map_put_id, which may move the slots that we are walking. */
        source->tracked.slots[index - 1].value = NULL;
        for (size_t i = 0; i < tracked->part_count; i++)
            map_put_id(&source->tracked_by_part, (uint64_t)tracked->parts[i].oid, NULL);
    }
}

/* `*locked` says that the application's lock on a table kept it from being published. */
static bool capture_one(PgSource *source, const TableDef *def, bool *locked, Error *error)
{
    PgTracked *tracked = map_get_id(&source->tracked, (uint64_t)def->id);
    PgTable *table = map_get_id(&source->survey.tables, (uint64_t)def->id);
    if (table == NULL)
        return true;
    if (tracked != NULL)
        return check_known(source, tracked, table, error) &&
               (pg_publication_add_partitions(source, table, error) ||
                error->id == MESSAGE_LOCK_TIMEOUT);
    if (admit(source, def, table, error))
        return true;
    *locked = error->id == MESSAGE_LOCK_TIMEOUT;
    return *locked;
}

bool pg_capture(Source *base, const TableDef *const *tables, size_t count, bool *locked,
                Error *error)
{
    PgSource *source = pg_source(base);
    for (size_t i = 0; i < count; i++) {
        PgTracked *tracked = map_get_id(&source->tracked, (uint64_t)tables[i]->id);
        if (tracked != NULL)
            tracked->def = tables[i];
    }
    forget_the_rest(source);
    if (!pg_publication_ensure(source, source->position == 0, error))
        return false;

    Error change = {.id = MESSAGE_COUNT};
    for (size_t i = 0; i < count; i++) {
        if (capture_one(source, tables[i], &locked[i], error))
            continue;
        if (error->id != MESSAGE_DEFINITION_CHANGED)
            return false;
        change = *error;
    }
    if (change.id == MESSAGE_COUNT)
        return pg_publication_prune(source, error) || error->id == MESSAGE_LOCK_TIMEOUT;
    *error = change;
    return false;
}

static bool captures_partitioned_table(const PgSource *source)
{
    size_t index = 0;
    for (const PgTracked *tracked; (tracked = map_next(&source->tracked, &index)) != NULL;) {
        if (tracked->def->partitioned)
            return true;
    }
    return false;
}

/* The server describes a partition again after it is detached, and goes on publishing it. */
static bool check_still_attached(const PgTracked *tracked, int64_t root, const PgPart *part,
                                 Error *error)
{
    for (size_t i = 0; root == tracked->oid && i < tracked->part_count; i++) {
        if (tracked->parts[i].oid == part->oid && tracked->parts[i].attachment == part->attachment)
            return true;
    }
    return fail(error, DEFINITION_CHANGED, tracked->def->label,
                "a partition was detached or dropped");
}

bool pg_tracking_resolve(PgSource *source, int64_t oid, const char *name, PgTracked **tracked,
                         Error *error)
{
    *tracked = map_get_id(&source->tracked_by_part, (uint64_t)oid);
    if (*tracked != NULL ? (*tracked)->oid == oid : !captures_partitioned_table(source))
        return true;

    int64_t root = 0;
    PgPart part;
    if (!pg_survey_part(source, oid, &root, &part, error))
        return false;
    if (*tracked != NULL)
        return check_still_attached(*tracked, root, &part, error);

    *tracked = map_get_id(&source->tracked, (uint64_t)root);
    if (*tracked != NULL && !part.born_a_partition)
        return fail(error, DEFINITION_CHANGED, (*tracked)->def->label,
                    "a partition was attached or rewritten, and may have brought rows along");
    if (*tracked != NULL)
        add_part(source, *tracked, known_part(&part));

    /* Its rows may have been a captured table's, and have left it again unlogged. */
    return root != 0 || fail(error, DEFINITION_CHANGED, name, "it was dropped");
}

json_t *pg_tracking_save(const PgSource *source)
{
    json_t *tables = json_array();
    size_t index = 0;
    for (const PgTracked *tracked; (tracked = map_next(&source->tracked, &index)) != NULL;) {
        json_t *table = json_push_object(tables);
        json_put_number(table, "oid", tracked->oid);
        json_put_number(table, "membership", tracked->membership);
        json_put_text(table, "column_stamps", tracked->column_stamps);
        json_t *parts = json_put_array(table, "parts");
        for (size_t i = 0; i < tracked->part_count; i++) {
            const PgKnownPart *part = &tracked->parts[i];
            json_array_append_new(parts, json_pack("[I, I, I, b]", (json_int_t)part->oid,
                                                   (json_int_t)part->attachment,
                                                   (json_int_t)part->file, part->holds_rows));
        }
    }
    return tables;
}

void pg_tracking_restore(PgSource *source, const json_t *saved)
{
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *table = json_array_get(saved, i);
        const json_t *parts = json_object_get(table, "parts");
        PgTracked *tracked = track(source, json_get_number(table, "oid"));
        tracked->membership = json_get_number(table, "membership");
        const char *stamps = json_get_text(table, "column_stamps");
        tracked->column_stamps = arena_text(&source->arena, stamps != NULL ? stamps : "");
        for (size_t j = 0; j < json_array_size(parts); j++) {
            json_int_t fields[3] = {0};
            int holds_rows = 0;
            json_unpack(json_array_get(parts, j), "[I, I, I, b]", &fields[0], &fields[1],
                        &fields[2], &holds_rows);
            add_part(source, tracked, (PgKnownPart){fields[0], fields[1], fields[2], holds_rows});
        }
    }
}
