#include "replicat/fold.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    /* Enough to make a statement's own cost vanish, and little enough that the target works on one
     * fold while we gather the next. */
    FOLD_MEMORY = 2 * 1024 * 1024,
    INDEX_BYTES_PER_ROW = 64,
};

/* For a keyed table: `removed` if the target's row is to go, and `row` for what is to be there.
 * For a keyless one, whose rows are told apart by nothing but their values: `row` and `copies`. */
struct NetChange {
    NetChange *next;
    const Value *removed;
    Value *row;
    uint32_t copies;   /* to add */
    uint32_t removals; /* of copies that the target has */
    bool inserted;     /* `row` is new, rather than an update */

    /* What is needed if the target's row turns out not to be as the first change expects. */
    const Value *key;
    ChangeKind first;
    uint32_t updates; /* of that row, before it was removed */
};

int32_t fold_unknown_column(const TargetTable *table, const Value *row)
{
    for (size_t i = 0; i < table->source->column_count; i++) {
        if (table->stored[i] && !value_is_known(row[i]))
            return (int32_t)i;
    }
    return -1;
}

static bool is_tolerant(const FoldedTable *table)
{
    return table->overwrites || table->inserts_missing;
}

static bool replaces_row(const Change *change)
{
    return change->kind == CHANGE_UPDATE &&
           (change->table->key_count == 0 || change_moves_key(change));
}

/* Only KEYCOLS, or a target's key, can have one. */
static bool has_null_key(const Change *change)
{
    const TableDef *def = change->table;
    for (size_t i = 0; change->kind != CHANGE_TRUNCATE && i < def->key_count; i++) {
        if (change_subject(change)[def->key[i]].state == VALUE_NULL ||
            (change->after != NULL && change->after[def->key[i]].state == VALUE_NULL))
            return true;
    }
    return false;
}

bool fold_accepts(const FoldedTable *folded, const Change *change)
{
    const TargetTable *table = folded->table;
    if (!folded->appends && has_null_key(change))
        return false;
    if (change->kind == CHANGE_INSERT || change->kind == CHANGE_TRUNCATE || folded->appends)
        return change->kind == CHANGE_INSERT;
    if (is_tolerant(folded) && (table->source->key_count == 0 || replaces_row(change)))
        return false;

    /* A row that is known only in part could be taken for an older one, were it removed first. */
    if (table->source->key_count == 0 && fold_unknown_column(table, change->before) >= 0)
        return false;

    /* As a delete and an insert, such an update would lose the values that only the target has. */
    return !replaces_row(change) ||
           (!table->has_own_columns && fold_unknown_column(table, change->after) < 0);
}

static Value copy_value(Fold *fold, Value value)
{
    if (value.state == VALUE_PRESENT)
        value.data = arena_copy(&fold->arena, value.data, value.size);
    return value;
}

static Value *copy_row(Fold *fold, const TableDef *def, const Value *row)
{
    Value *copy = arena_copy(&fold->arena, row, def->column_count * sizeof(Value));
    for (size_t i = 0; i < def->column_count; i++)
        copy[i] = copy_value(fold, row[i]);
    return copy;
}

static void merge_row(Fold *fold, const TableDef *def, Value *row, const Value *newer)
{
    for (size_t i = 0; i < def->column_count; i++) {
        if (value_is_known(newer[i]) && !value_equal(row[i], newer[i]))
            row[i] = copy_value(fold, newer[i]);
    }
}

static NetChange *append(Fold *fold, FoldedTable *table)
{
    NetChange *net = arena_new(&fold->arena, 1, sizeof(NetChange));
    *(table->last != NULL ? &table->last->next : &table->first) = net;
    table->last = net;
    table->count++;
    if (!table->listed) {
        table->listed = true;
        fold->tables =
            arena_grow(&fold->arena, fold->tables, fold->table_count, sizeof(FoldedTable *));
        fold->tables[fold->table_count++] = table;
    }
    return net;
}

/* `*fresh` tells whether the row is touched for the first time. */
static NetChange *find(Fold *fold, FoldedTable *table, const Value *row, bool *fresh)
{
    buffer_clear(&fold->identity);
    row_encode_identity(table->table->source, row, &fold->identity);
    void **place =
        map_place(&table->by_identity, buffer_text(&fold->identity), fold->identity.size);
    *fresh = *place == NULL;
    if (*fresh) {
        *place = append(fold, table);
        fold->index_bytes += INDEX_BYTES_PER_ROW + fold->identity.size;
    }
    return *place;
}

/* False if the change makes no sense after those before it, or may not hide them. */
static bool fold_keyed(Fold *fold, FoldedTable *table, ChangeKind kind, const Value *row)
{
    const TableDef *def = table->table->source;
    bool fresh = false;
    NetChange *net = find(fold, table, row, &fresh);
    if (!fresh && (table->shows_each || (kind == CHANGE_INSERT) == (net->row != NULL)))
        return false;
    net->updates += kind == CHANGE_UPDATE && !net->inserted;

    if (kind == CHANGE_DELETE) {
        if (!net->inserted)
            net->removed = copy_row(fold, def, row);
        net->row = NULL;
        net->inserted = false;
    } else if (net->row != NULL) {
        merge_row(fold, def, net->row, row);
    } else {
        net->row = copy_row(fold, def, row);
        net->inserted = kind == CHANGE_INSERT;
    }
    if (fresh) {
        net->first = kind;
        net->key = net->row != NULL ? net->row : net->removed;
    }
    return true;
}

static bool fold_keyless(Fold *fold, FoldedTable *table, ChangeKind kind, const Value *row)
{
    bool fresh = false;
    NetChange *net = find(fold, table, row, &fresh);
    if (fresh)
        net->row = copy_row(fold, table->table->source, row);
    if (kind == CHANGE_INSERT)
        net->copies++;
    else if (net->copies == 0)
        net->removals++;
    else if (table->shows_each)
        return false;
    else
        net->copies--;
    fold->index_bytes += sizeof(Value *);
    return true;
}

static bool add(Fold *fold, FoldedTable *table, ChangeKind kind, const Value *row, Error *error)
{
    const TableDef *def = table->table->source;
    if (table->appends) {
        NetChange *net = append(fold, table);
        net->row = copy_row(fold, def, row);
        net->inserted = true;
        net->copies = def->key_count == 0;
        return true;
    }

    /* A second insert, or a change to a deleted row, is left for the target to refuse. */
    bool (*merge)(Fold *, FoldedTable *, ChangeKind, const Value *) =
        def->key_count > 0 ? fold_keyed : fold_keyless;
    return merge(fold, table, kind, row) ||
           (fold_flush_table(fold, table, error) && merge(fold, table, kind, row));
}

bool fold_add(Fold *fold, FoldedTable *table, const Change *change, Error *error)
{
    bool ok = replaces_row(change)
                  ? add(fold, table, CHANGE_DELETE, change->before, error) &&
                        add(fold, table, CHANGE_INSERT, change->after, error)
                  : add(fold, table, change->kind,
                        change->kind == CHANGE_DELETE ? change->before : change->after, error);
    return ok && (fold->arena.size + fold->index_bytes < FOLD_MEMORY || fold_flush(fold, error));
}

typedef struct {
    const Value **rows;
    size_t count;
} RowList;

static void list_row(RowList *list, const Value *row)
{
    list->rows = memory_grow(list->rows, list->count, sizeof(Value *));
    list->rows[list->count++] = row;
}

static int compare_shapes(const Value *first, const Value *second, const TableDef *def)
{
    for (size_t i = 0; i < def->column_count; i++) {
        if (value_is_known(first[i]) != value_is_known(second[i]))
            return value_is_known(first[i]) ? -1 : 1;
    }
    return 0;
}

/* Near enough to the order of the target's index: only speed depends on it. */
static int compare_keys(const Value *first, const Value *second, const TableDef *def)
{
    for (size_t i = 0; i < def->key_count; i++) {
        Value one = first[def->key[i]];
        Value other = second[def->key[i]];
        int by_size = (one.size > other.size) - (one.size < other.size);
        size_t common = by_size < 0 ? one.size : other.size;
        bool is_number = type_is_number(def->columns[def->key[i]].type.logical);
        int order =
            common == 0 || (is_number && by_size != 0) ? 0 : memcmp(one.data, other.data, common);
        if (order != 0 || by_size != 0)
            return order != 0 ? order : by_size;
    }
    return 0;
}

/* A target finds rows sooner in their key's order. But a value of another unique key that passes
 * from one row to the next needs the source's. */
static int compare_updates(const void *a, const void *b, void *context)
{
    const TargetTable *table = context;
    const Value *first = *(const Value *const *)a;
    const Value *second = *(const Value *const *)b;
    int order = compare_shapes(first, second, table->source);
    return order != 0 || table->has_other_unique_keys ? order
                                                      : compare_keys(first, second, table->source);
}

/* One set for each pattern of unchanged columns. */
static bool apply_updates(Target *target, TargetTable *table, RowList *updates, Error *error)
{
    const Value **rows = updates->rows;
    size_t sorted = 1;
    while (sorted < updates->count && compare_updates(&rows[sorted - 1], &rows[sorted], table) <= 0)
        sorted++;
    if (sorted < updates->count)
        qsort_r(rows, updates->count, sizeof(Value *), compare_updates, table);

    for (size_t start = 0, end = 0; start < updates->count; start = end) {
        while (end < updates->count && compare_shapes(rows[start], rows[end], table->source) == 0)
            end++;
        if (!target->driver->update(target, table, (RowSet){rows + start, end - start}, error))
            return false;
    }
    return true;
}

static void recount(Fold *fold, const FoldedTable *table, Tally from, Tally to, int64_t count)
{
    stats_count(fold->stats, table->stats, from, -count);
    stats_count(fold->stats, table->stats, to, count);
}

/* Makes of the net change what its changes would have come to one by one. False if the table does
 * not tolerate it. */
static bool meet_collision(Fold *fold, const FoldedTable *table, NetChange *net)
{
    if (net->first == CHANGE_INSERT) {
        recount(fold, table, TALLY_INSERTS, TALLY_UPSERTS, 1);
        net->removed = net->row == NULL ? net->key : NULL;
        net->inserted = false;
    } else if (net->first == CHANGE_UPDATE && table->inserts_missing) {
        if (net->row != NULL && fold_unknown_column(table->table, net->row) >= 0)
            return false;
        recount(fold, table, TALLY_UPDATES, TALLY_UPSERTS, 1);
        net->removed = NULL;
        net->inserted = true;
    } else if (table->overwrites) {
        recount(fold, table, TALLY_UPDATES, TALLY_IGNORED, net->updates);
        recount(fold, table, TALLY_DELETES, TALLY_IGNORED, net->removed != NULL);
        net->removed = NULL;
        net->row = net->inserted ? net->row : NULL;
    } else {
        return false;
    }
    return true;
}

/* A row that came and went leaves nothing to apply, so only a look can tell if its key was taken.
 */
static bool needs_look(const FoldedTable *table, const NetChange *net)
{
    return is_tolerant(table) ||
           (net->first == CHANGE_INSERT ? net->row == NULL : table->table->sums_counts);
}

static bool find_collisions(Fold *fold, FoldedTable *table, Error *error)
{
    RowList keys = {0};
    for (const NetChange *net = table->first; net != NULL; net = net->next) {
        if (needs_look(table, net))
            list_row(&keys, net->key);
    }
    if (keys.count == 0)
        return true;
    bool *found = memory_new(keys.count, sizeof(bool));
    bool ok = fold->target->driver->find_rows(fold->target, table->table,
                                              (RowSet){keys.rows, keys.count}, found, error);
    size_t index = 0;
    for (NetChange *net = table->first; ok && net != NULL; net = net->next) {
        if (!needs_look(table, net) || found[index++] != (net->first == CHANGE_INSERT))
            continue;
        if (net->first == CHANGE_INSERT && !table->overwrites)
            ok = fail(error, TARGET_REFUSED, "it has a key that is inserted");
        else if (!meet_collision(fold, table, net))
            ok = fail(error, TARGET_REFUSED, "it lacks a row that is changed");
    }
    free(keys.rows);
    free(found);
    return ok;
}

static void empty_table(FoldedTable *table)
{
    map_free(&table->by_identity);
    table->first = table->last = NULL;
    table->count = 0;
}

bool fold_flush_table(Fold *fold, FoldedTable *table, Error *error)
{
    if (table->count == 0)
        return true;
    RowList deletes = {0};
    RowList updates = {0};
    RowList inserts = {0};
    bool keyed = table->table->source->key_count > 0;
    if (keyed && !table->appends && !find_collisions(fold, table, error))
        return false;
    for (const NetChange *net = table->first; net != NULL; net = net->next) {
        if (net->removed != NULL)
            list_row(&deletes, net->removed);
        if (keyed && net->row != NULL)
            list_row(net->inserted ? &inserts : &updates, net->row);
        for (uint32_t copy = 0; copy < net->removals + net->copies; copy++)
            list_row(copy < net->removals ? &deletes : &inserts, net->row);
    }
    empty_table(table);

    Target *target = fold->target;
    const TargetDriver *driver = target->driver;
    bool ok =
        (deletes.count == 0 ||
         driver->remove(target, table->table, (RowSet){deletes.rows, deletes.count}, error)) &&
        apply_updates(target, table->table, &updates, error) &&
        (inserts.count == 0 ||
         driver->insert(target, table->table, (RowSet){inserts.rows, inserts.count}, error));
    free(deletes.rows);
    free(updates.rows);
    free(inserts.rows);
    return ok;
}

static bool has_inserts(const FoldedTable *table)
{
    const NetChange *net = table->first;
    while (net != NULL && !net->inserted && net->copies == 0)
        net = net->next;
    return net != NULL;
}

/* A bulk insert waits for all that came before it. So those go first, and the target is left with
 * the updates while the next fold is gathered. */
bool fold_flush(Fold *fold, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < fold->table_count; i++)
        ok = !has_inserts(fold->tables[i]) || fold_flush_table(fold, fold->tables[i], error);
    for (size_t i = 0; ok && i < fold->table_count; i++)
        ok = fold_flush_table(fold, fold->tables[i], error);
    fold_discard(fold);
    return ok;
}

void fold_discard(Fold *fold)
{
    for (size_t i = 0; i < fold->table_count; i++) {
        empty_table(fold->tables[i]);
        fold->tables[i]->listed = false;
    }
    arena_free(&fold->arena);
    buffer_free(&fold->identity);
    *fold = (Fold){.target = fold->target, .stats = fold->stats};
}
