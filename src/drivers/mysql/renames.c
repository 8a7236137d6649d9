/* Tables that take other names. All the renamings of a statement happen at once, so only where each
 * table ends up is told. */
#include "base/text.h"
#include "drivers/mysql/tracker_state.h"

typedef struct {
    TableName from;
    TableName to;
    MyEntry *entry; /* NULL for a table that is not tracked */
} Move;

typedef struct {
    MyTracker *tracker;
    Move *items;
    size_t count;
    Arena arena;
} Moves;

static bool is_same(const MyTracker *tracker, TableName name, TableName other)
{
    return my_same_name(tracker, name.name, other.name) &&
           my_same_name(tracker, name.schema, other.schema);
}

static Move *find_move(const Moves *moves, TableName name, bool by_origin)
{
    for (Move *move = moves->items; move < moves->items + moves->count; move++) {
        if (is_same(moves->tracker, by_origin ? move->from : move->to, name))
            return move;
    }
    return NULL;
}

static void add_renaming(Moves *moves, MyRenaming renaming)
{
    MyTracker *tracker = moves->tracker;
    my_tell_touched(tracker, renaming.from);
    my_tell_touched(tracker, renaming.to);
    Move *move = find_move(moves, renaming.from, false);
    if (move == NULL) {
        move = ARENA_PUSH(&moves->arena, moves->items, moves->count);
        *move = (Move){renaming.from, .entry = my_entry_named(tracker, renaming.from)};
    }
    move->to = renaming.to;
}

static bool has_all_rows(const MyTracker *tracker, const MyEntry *entry)
{
    return entry != NULL && entry->is_followed &&
           (tracker->is_loaded == NULL || tracker->is_loaded(tracker->progress, entry->table->id));
}

/* An online schema change fills a shadow table, and then swaps it in. If we do not have the
 * shadow's rows, the table that had the name stays what it is, and is reloaded: its copy is never
 * without rows. */
static void take_swap(Moves *moves, Move *leaving)
{
    Move *coming = find_move(moves, leaving->from, false);
    if (coming == NULL || coming == leaving || !leaving->entry->is_known ||
        has_all_rows(moves->tracker, coming->entry))
        return;
    my_entry_lose(moves->tracker, leaving->entry, "another table was swapped in under its name");
    if (coming->entry != NULL)
        my_entry_drop(moves->tracker, coming->entry);
    leaving->entry = coming->entry = NULL;
}

static bool stays_put(const Moves *moves, const MyEntry *entry)
{
    for (size_t i = 0; i < moves->count; i++) {
        if (moves->items[i].entry == entry)
            return false;
    }
    return true;
}

/* What we have under a name that was free is from a look at the catalog, or is gone unlogged. */
static void clear_destination(Moves *moves, Move *move)
{
    MyEntry *holder = my_entry_named(moves->tracker, move->to);
    if (holder == NULL || !stays_put(moves, holder))
        return;
    if (move->entry != NULL)
        my_entry_drop(moves->tracker, holder);
    else
        my_entry_lose(moves->tracker, holder, "another table was given its name");
}

/* The server renames those constraints that it has named after the table. */
static const char *follow_name(const char *name, const char *infix, const Move *move, Arena *arena)
{
    size_t size = strlen(move->from.name);
    return text_starts_with(name, move->from.name) && text_starts_with(name + size, infix)
               ? arena_format(arena, "%s%s", move->to.name, name + size)
               : name;
}

static void rename_table(MyTable *table, const Move *move)
{
    my_table_rename(table, move->to);
    for (size_t i = 0; i < table->foreign_key_count; i++)
        table->foreign_keys[i].name =
            follow_name(table->foreign_keys[i].name, "_ibfk_", move, &table->arena);
    for (size_t i = 0; i < table->check_count; i++)
        table->checks[i].name = follow_name(table->checks[i].name, "_chk_", move, &table->arena);
}

static bool refers_to_moved(const Moves *moves, const MyTable *table)
{
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        if (find_move(moves, table->foreign_keys[i].referenced, true) != NULL)
            return true;
    }
    return false;
}

/* `move` is its own, or NULL. */
static void redefine(const Moves *moves, MyEntry *entry, const Move *move)
{
    MyTable *table = my_table_copy(entry->table);
    if (move != NULL)
        rename_table(table, move);
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        TableName *referenced = &table->foreign_keys[i].referenced;
        const Move *parent = find_move(moves, *referenced, true);
        if (parent != NULL)
            *referenced = (TableName){arena_text(&table->arena, parent->to.schema),
                                      arena_text(&table->arena, parent->to.name)};
    }
    my_table_settle(table);
    my_entry_define(moves->tracker, entry, table);
}

static void finish_move(const Moves *moves, Move *move)
{
    MyTracker *tracker = moves->tracker;
    MyEntry *entry = move->entry;
    tracker->generation++;
    redefine(moves, entry, move);
    if (!my_tracker_selects(tracker, move->to) && (entry->is_followed || !entry->is_known)) {
        my_entry_remove(tracker, entry);
        move->entry = NULL;
    }
}

void my_follow_renamings(MyTracker *tracker, const MyRenaming *renamings, size_t count,
                         const char *position)
{
    Moves moves = {tracker};
    for (size_t i = 0; i < count; i++)
        add_renaming(&moves, renamings[i]);
    Move *end = moves.items + moves.count;
    for (Move *move = moves.items; move < end; move++) {
        if (move->entry != NULL && my_entry_is_ahead(tracker, move->entry, position)) {
            my_entry_lose(tracker, move->entry, "it was renamed just as it was described");
            move->entry = NULL;
        }
    }
    for (Move *move = moves.items; move < end; move++) {
        if (move->entry != NULL)
            take_swap(&moves, move);
    }
    for (Move *move = moves.items; move < end; move++)
        clear_destination(&moves, move);

    size_t index = 0;
    for (MyEntry *entry; (entry = map_next(&tracker->by_id, &index)) != NULL;) {
        if (stays_put(&moves, entry) && refers_to_moved(&moves, entry->table) &&
            !my_entry_is_ahead(tracker, entry, position))
            redefine(&moves, entry, NULL);
    }
    for (Move *move = moves.items; move < end; move++) {
        if (move->entry != NULL)
            finish_move(&moves, move);
    }
    for (Move *move = moves.items; move < end; move++)
        my_note_stranger(tracker, move->to);
    arena_free(&moves.arena);
}

/* Yields whether any name is another. `table` is changed only if `arena` is given. */
static bool follow_references(const MyTracker *tracker, MyTable *table, const MyTable *before,
                              const MyTable *after, Arena *arena)
{
    bool differs = false;
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        MyForeignKey *key = &table->foreign_keys[i];
        for (size_t j = 0; is_same(tracker, key->referenced, before->name) && j < key->part_count;
             j++) {
            const MyColumn *old = my_table_column(before, key->parts[j].referenced);
            const Column *new = old != NULL ? table_def_column_with_id(after->def, old->id) : NULL;
            differs |= new != NULL && !text_equal(new->name, old->name);
            if (new != NULL && arena != NULL)
                key->parts[j].referenced = arena_text(arena, new->name);
        }
    }
    return differs;
}

void my_follow_column_names(MyTracker *tracker, const MyTable *before, const MyTable *after,
                            const char *position)
{
    size_t index = 0;
    for (MyEntry *entry; (entry = map_next(&tracker->by_id, &index)) != NULL;) {
        if (entry->table->id == before->id || my_entry_is_ahead(tracker, entry, position) ||
            !follow_references(tracker, entry->table, before, after, NULL))
            continue;
        MyTable *table = my_table_copy(entry->table);
        follow_references(tracker, table, before, after, &table->arena);
        my_table_settle(table);
        my_entry_define(tracker, entry, table);
    }
}
