#include "cutover/outfit.h"

#include <strings.h>
#include <xxhash.h>

#include "base/text.h"
#include "cutover/leftovers.h"

#define LACKS_COLUMN "the target lacks one of its columns, or computes it"

enum {
    HASH_SUFFIX_SIZE = 9,
};

typedef struct {
    Workbench *bench;
    const Round *round;
    const Inventory *inventory;
    PieceList pieces;
    Map particulars; /* these two by `key_of` */
    Map numbered;
    Map uses;          /* by a sequence's label: a size_t, of the columns that it numbers */
    bool *has_counter; /* for each of the inventory's */
    Arena arena;
    Error *error;
} Outfit;

static const char *key_of(Outfit *outfit, int64_t table_id, const char *name)
{
    return arena_format(&outfit->arena, "%lld %s", (long long)table_id, name);
}

static void *look_up(const Map *map, const char *key)
{
    return map_get(map, key, strlen(key));
}

static const char *label_of(Outfit *outfit, const Piece *piece, const char *name)
{
    return arena_format(&outfit->arena, "%s.%s", piece->pairing->label, name);
}

static bool is_alike(const Outfit *outfit)
{
    return text_equal(outfit->round->source->driver->engine, outfit->bench->target->driver->engine);
}

/* A name that is too long ends in a hash of all of it. */
static const char *spell(Outfit *outfit, const char *name)
{
    const TargetDriver *driver = outfit->bench->target->driver;
    char *spelled = arena_text(&outfit->arena, name);
    if (driver->longest_name > 0 && strlen(name) > driver->longest_name) {
        size_t size = driver->longest_name - HASH_SUFFIX_SIZE;
        while (size > 0 && (name[size] & 0xc0) == 0x80)
            size--;
        spelled = arena_format(&outfit->arena, "%.*s_%08x", (int)size, name,
                               XXH32(name, strlen(name), 0));
    }
    return is_alike(outfit) || driver->own_case == NULL ? spelled : driver->own_case(spelled);
}

/* Engines differ in whether such a name is its table's own or its schema's. */
static const char *name_rule(Outfit *outfit, const Piece *piece, const char *name)
{
    const char *table = piece->pairing->name.name;
    return spell(outfit, is_alike(outfit) || strncasecmp(name, table, strlen(table)) == 0
                             ? name
                             : arena_format(&outfit->arena, "%s_%s", table, name));
}

static Fitting start_fitting(Outfit *outfit, FittingKind kind, const Piece *piece, const char *name)
{
    Fitting fitting = {kind, .text_match = outfit->round->source->driver->text_match,
                       .length_counts_bytes = outfit->inventory->length_counts_bytes};
    if (piece == NULL)
        return fitting;
    fitting.table = piece->pairing->name;
    fitting.existing = piece->existing;
    fitting.source = piece->source;
    fitting.places = piece->places;
    if (name == NULL)
        return fitting;
    const Particulars *noted =
        look_up(&outfit->particulars, key_of(outfit, piece->source->id, name));
    fitting.name = name_rule(outfit, piece, name);
    fitting.particulars = noted != NULL ? *noted : (Particulars){0};
    return fitting;
}

static bool run(Outfit *outfit, Task task)
{
    return workbench_do(outfit->bench, &task, NULL, outfit->error);
}

static bool gets_values(const Column *place)
{
    return place->default_expression != NULL || place->identity != NULL ||
           place->generated_expression != NULL;
}

static bool fit_defaults(Outfit *outfit, const Piece *piece)
{
    bool ok = true;
    for (size_t i = 0; ok && i < piece->source->column_count; i++) {
        const Column *column = &piece->source->columns[i];
        const char *name = label_of(outfit, piece, column->name);
        Fitting fitting = start_fitting(outfit, FIT_DEFAULT, piece, NULL);
        fitting.column = i;
        if (piece->places[i] == NULL ||
            look_up(&outfit->numbered, key_of(outfit, piece->source->id, column->name)) != NULL)
            continue;
        if (column->default_expression != NULL)
            ok = run(outfit, (Task){"default", name, column->default_expression, &fitting,
                                    .is_there = gets_values(piece->places[i])});
        else if (column->identity != NULL)
            leftovers_add(outfit->bench->leftovers, "counter", name, "the source does not show it");
    }
    return ok;
}

static bool has_name(const char *existing, const char *own, const char *given)
{
    return strcasecmp(existing, own) == 0 || strcasecmp(existing, given) == 0;
}

static const char *describe_index(Outfit *outfit, const Fitting *fitting)
{
    const SpecialIndex *index = &fitting->particulars.index;
    const char *text = arena_format(&outfit->arena, "%d %s", fitting->index->unique,
                                    index->predicate != NULL ? index->predicate : "");
    for (size_t i = 0; i < index->part_count; i++)
        text = arena_format(&outfit->arena, "%s, %s", text, index->parts[i].expression);
    return text;
}

static bool fit_special_index(Outfit *outfit, const Piece *piece, const Index *index, Task task)
{
    Fitting fitting = start_fitting(outfit, FIT_INDEX, piece, index->name);
    fitting.index = index;
    task.fitting = &fitting;
    task.text = describe_index(outfit, &fitting);
    for (size_t i = 0; i < piece->existing->index_count; i++)
        task.is_there |= has_name(piece->existing->indexes[i].name, index->name, fitting.name);
    return run(outfit, task);
}

static bool has_same_columns(const Piece *piece, const Index *index, const Index *existing)
{
    size_t count = index_key_part_count(index);
    bool same =
        count == index_key_part_count(existing) && text_equal(index->method, existing->method);
    for (size_t i = 0; same && i < count; i++)
        same = piece->places[index->parts[i].column] ==
               &piece->existing->columns[existing->parts[i].column];
    return same;
}

/* The source's definition, with the names that its columns have in the target. */
static TableDef rename_columns(Outfit *outfit, const Piece *piece)
{
    TableDef wanted = *piece->source;
    wanted.columns =
        arena_copy(&outfit->arena, wanted.columns, wanted.column_count * sizeof(Column));
    for (size_t i = 0; i < wanted.column_count; i++)
        wanted.columns[i].name =
            piece->places[i] != NULL ? piece->places[i]->name : wanted.columns[i].name;
    return wanted;
}

/* A replicat keeps these current, so they have no text to remember. */
static bool fit_plain_index(Outfit *outfit, const Piece *piece, Index index, Task task)
{
    const TableDef *existing = piece->existing;
    bool is_loose = false;
    for (const Index *other = existing->indexes; other < existing->indexes + existing->index_count;
         other++) {
        bool is_same = has_same_columns(piece, &index, other);
        task.is_there |= is_same && (other->unique || !index.unique);
        is_loose |= is_same && (strcasestr(other->name, index.name) != NULL || index.deferrable);
        index.primary &= !other->primary;
    }
    for (size_t i = 0; i < index.part_count; i++)
        task.obstacle = piece->places[index.parts[i].column] == NULL ? LACKS_COLUMN : task.obstacle;
    if (task.is_there)
        return true;
    if (is_loose)
        task.obstacle = "the target has it, but it is not unique there";
    TableDef wanted = rename_columns(outfit, piece);
    Placement placement = piece->pairing->inflows[0].destination.placement;
    index.name = name_rule(outfit, piece, index.name);
    task.alteration = &(Alteration){ALTER_ADD_INDEX, .new_index = &index, .placement = &placement,
                                    .existing = existing, .wanted = &wanted};
    return run(outfit, task);
}

static bool fit_indexes(Outfit *outfit, const Piece *piece)
{
    bool ok = true;
    for (size_t i = 0; ok && i < piece->source->index_count; i++) {
        const Index *index = &piece->source->indexes[i];
        Task task = {"index", label_of(outfit, piece, index->name), ""};
        if (piece->is_loosened[i])
            task.obstacle = "the mapping can make its values equal";
        ok = index->special != NULL ? fit_special_index(outfit, piece, index, task)
                                    : fit_plain_index(outfit, piece, *index, task);
    }
    return ok;
}

static bool fit_checks(Outfit *outfit, const Piece *piece)
{
    bool ok = true;
    for (size_t i = 0; ok && i < piece->source->check_count; i++) {
        const Check *check = &piece->source->checks[i];
        Fitting fitting = start_fitting(outfit, FIT_CHECK, piece, check->name);
        Task task = {"check", label_of(outfit, piece, check->name), check->expression, &fitting};
        fitting.check = check;
        for (size_t other = 0; other < piece->existing->check_count; other++)
            task.is_there |=
                has_name(piece->existing->checks[other].name, check->name, fitting.name);
        ok = run(outfit, task);
    }
    return ok;
}

/* Returns what stands in the way, or NULL. */
static const char *find_parent(Outfit *outfit, const Piece *piece, Fitting *fitting)
{
    const ForeignKey *key = fitting->key;
    const Piece *parent = pieces_filled_by(&outfit->pieces, key->referenced);
    if (parent == NULL || parent->obstacle != NULL || parent->is_filtered)
        return "the target does not get the table that it refers to as it is";
    const char **names = arena_new(&outfit->arena, key->part_count, sizeof(char *));
    for (size_t i = 0; i < key->part_count; i++) {
        int32_t column = name_find_column((NamePattern){key->parts[i].referenced}, parent->source);
        int32_t exact = table_def_find_column(parent->source, key->parts[i].referenced);
        column = exact >= 0 ? exact : column;
        if (column < 0 || parent->places[column] == NULL ||
            piece->places[key->parts[i].column] == NULL)
            return LACKS_COLUMN;
        names[i] = parent->places[column]->name;
    }
    fitting->parent = parent->pairing->name;
    fitting->parent_columns = names;
    return fitting->particulars.sets_some_columns ? "its action sets only some of its columns"
                                                  : NULL;
}

static bool has_foreign_key(const Piece *piece, const Fitting *fitting)
{
    const TableDef *existing = piece->existing;
    bool has = false;
    for (size_t i = 0; !has && i < existing->foreign_key_count; i++) {
        const ForeignKey *other = &existing->foreign_keys[i];
        has = other->part_count == fitting->key->part_count &&
              text_equal(other->referenced.name, fitting->parent.name) &&
              text_equal(other->referenced.schema, fitting->parent.schema);
        for (size_t part = 0; has && part < other->part_count; part++)
            has = &existing->columns[other->parts[part].column] ==
                  piece->places[fitting->key->parts[part].column];
        has |= strcasecmp(other->name, fitting->name) == 0;
    }
    return has;
}

static bool fit_foreign_keys(Outfit *outfit, const Piece *piece)
{
    bool ok = true;
    for (size_t i = 0; ok && i < piece->source->foreign_key_count; i++) {
        const ForeignKey *key = &piece->source->foreign_keys[i];
        Fitting fitting = start_fitting(outfit, FIT_FOREIGN_KEY, piece, key->name);
        fitting.key = key;
        const char *obstacle = find_parent(outfit, piece, &fitting);
        bool is_there = has_foreign_key(piece, &fitting);
        ok = run(
            outfit,
            (Task){"foreign key", label_of(outfit, piece, key->name),
                   arena_format(&outfit->arena, "%s %zu %s %s %d", key->referenced.name,
                                key->part_count, key->on_update, key->on_delete, key->deferrable),
                   &fitting, .obstacle = is_there ? NULL : obstacle, .is_there = is_there});
    }
    return ok;
}

static bool fit_statistics(Outfit *outfit, const Piece *piece)
{
    Fitting fitting = start_fitting(outfit, FIT_STATISTICS, piece, NULL);
    return run(outfit, (Task){"statistics", piece->pairing->label, "", &fitting});
}

static const char *label_of_sequence(Outfit *outfit, const Counter *counter)
{
    return arena_format(&outfit->arena, "%s.%s", counter->sequence.schema, counter->sequence.name);
}

static TableName place_sequence(Outfit *outfit, const Fitting *fitting)
{
    TableName name = fitting->counter->sequence;
    if (name.name == NULL)
        return (TableName){
            fitting->table.schema,
            spell(outfit, arena_format(&outfit->arena, "%s_%s_seq", fitting->table.name,
                                       fitting_place(fitting)->name))};
    const Params *params = &outfit->round->options.scope->legs[0].replicat->params;
    const char *schema = look_up(&outfit->pieces.schemas, name.schema);
    return (TableName){
        schema != NULL ? schema : spell(outfit, schema_rules_move(&params->schema, name.schema)),
        spell(outfit, name.name)};
}

static bool is_whole_number(const char *text)
{
    const char *digits = text != NULL ? text + (text[0] == '-') : "0";
    return digits[0] != '\0' && digits[strspn(digits, "0123456789")] == '\0';
}

static bool fit_counter(Outfit *outfit, size_t index, const Map *pieces_by_id, FittingKind kind)
{
    const Counter *counter = &outfit->inventory->counters[index];
    const Piece *piece =
        counter->column != NULL ? map_get_id(pieces_by_id, (uint64_t)counter->table_id) : NULL;
    int32_t column = piece != NULL ? table_def_find_column(piece->source, counter->column) : -1;
    piece = column >= 0 && piece->obstacle == NULL && piece->places[column] != NULL ? piece : NULL;
    if ((piece == NULL && counter->sequence.name == NULL) ||
        (kind == FIT_NEXT_VALUE && !outfit->has_counter[index]))
        return true;
    Fitting fitting = start_fitting(outfit, kind, piece, NULL);
    const size_t *uses = counter->sequence.name != NULL
                             ? look_up(&outfit->uses, label_of_sequence(outfit, counter))
                             : NULL;
    fitting.counter = counter;
    fitting.column = piece != NULL ? (size_t)column : 0;
    fitting.sequence = place_sequence(outfit, &fitting);
    fitting.is_shared = uses != NULL && *uses > 1;
    Task task = {piece != NULL ? "counter" : "sequence",
                 piece != NULL ? label_of(outfit, piece, counter->column)
                               : label_of_sequence(outfit, counter),
                 counter->increment, &fitting,
                 .is_there =
                     kind == FIT_COUNTER && piece != NULL && gets_values(piece->places[column])};
    if (!is_whole_number(counter->next) || !is_whole_number(counter->increment) ||
        !is_whole_number(counter->lowest) || !is_whole_number(counter->highest) ||
        !is_whole_number(counter->cache) || !is_whole_number(counter->start))
        return fail(outfit->error, COUNTER_NOT_SET, task.name, "the source's is no whole number");
    return workbench_do(outfit->bench, &task, &outfit->has_counter[index], outfit->error);
}

static bool fit_counters(Outfit *outfit, FittingKind kind)
{
    Map by_id = {0};
    for (size_t i = outfit->pieces.count; i-- > 0;)
        map_put_id(&by_id, (uint64_t)outfit->pieces.items[i]->source->id, outfit->pieces.items[i]);
    bool ok = true;
    for (size_t i = 0; ok && i < outfit->inventory->counter_count; i++)
        ok = fit_counter(outfit, i, &by_id, kind);
    map_free(&by_id);
    return ok;
}

static void index_inventory(Outfit *outfit)
{
    const Inventory *inventory = outfit->inventory;
    for (size_t i = 0; i < inventory->particular_count; i++) {
        Particulars *noted = &inventory->particulars[i];
        const char *key = key_of(outfit, noted->table_id, noted->name);
        Particulars **place = (Particulars **)map_place(&outfit->particulars, key, strlen(key));

        /* An index may have the name of a constraint. */
        if (*place != NULL && noted->index.part_count == 0)
            noted->index = (*place)->index;
        if (*place != NULL && (*place)->index.part_count == 0 && noted->index.part_count > 0)
            (*place)->index = noted->index;
        else
            *place = noted;
    }
    outfit->has_counter = arena_new(&outfit->arena, inventory->counter_count, sizeof(bool));
    for (Counter *counter = inventory->counters;
         counter < inventory->counters + inventory->counter_count; counter++) {
        if (counter->column == NULL)
            continue;
        const char *key = key_of(outfit, counter->table_id, counter->column);
        *map_place(&outfit->numbered, key, strlen(key)) = counter;
        if (counter->sequence.name == NULL)
            continue;
        key = label_of_sequence(outfit, counter);
        size_t **uses = (size_t **)map_place(&outfit->uses, key, strlen(key));
        *uses = *uses != NULL ? *uses : arena_new(&outfit->arena, 1, sizeof(size_t));
        ++**uses;
    }
}

static bool fit_each(Outfit *outfit, bool (*fit)(Outfit *outfit, const Piece *piece))
{
    bool ok = true;
    for (size_t i = 0; ok && i < outfit->pieces.count; i++) {
        const Piece *piece = outfit->pieces.items[i];
        ok = (piece->obstacle != NULL && fit != fit_statistics) || fit(outfit, piece);
    }
    return ok;
}

static bool list_leftovers(Outfit *outfit)
{
    Workbench *bench = outfit->bench;
    workbench_finish(bench);
    for (size_t i = 0; i < outfit->pieces.count; i++) {
        const Piece *piece = outfit->pieces.items[i];
        if (piece->obstacle != NULL)
            leftovers_add(bench->leftovers, "all rules of", piece->pairing->label, piece->obstacle);
        else
            leftovers_add_columns(bench->leftovers, piece, outfit->round->source->driver);
    }
    return leftovers_add_objects(bench->leftovers, outfit->round, outfit->inventory,
                                 &outfit->pieces, bench->target, outfit->error);
}

/* A foreign key needs its parent's indexes. A table that is declared anew loses its counter's value
 * and its statistics. */
bool outfit_target(Workbench *bench, const Round *round, const Inventory *inventory, Error *error)
{
    Outfit outfit = {bench, round, inventory, .error = error};
    index_inventory(&outfit);
    bool ok = pieces_find(&outfit.pieces, &round->pairings, bench->target, error) &&
              fit_each(&outfit, fit_defaults) && fit_each(&outfit, fit_indexes) &&
              fit_counters(&outfit, FIT_COUNTER) && fit_each(&outfit, fit_checks) &&
              fit_each(&outfit, fit_foreign_keys) &&
              (!bench->is_last || fit_counters(&outfit, FIT_NEXT_VALUE)) &&
              fit_each(&outfit, fit_statistics) && list_leftovers(&outfit);
    pieces_free(&outfit.pieces);
    map_free(&outfit.particulars);
    map_free(&outfit.numbered);
    map_free(&outfit.uses);
    arena_free(&outfit.arena);
    return ok;
}
