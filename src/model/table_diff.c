#include "model/table_diff.h"

#include "base/text.h"
#include "model/expression.h"

static int32_t *unpaired(Arena *arena, size_t count)
{
    int32_t *items = arena_new(arena, count, sizeof(int32_t));
    for (size_t i = 0; i < count; i++)
        items[i] = -1;
    return items;
}

static void pair_columns(TableDiff *diff, const TableDef *older, const TableDef *newer,
                         bool by_name_too)
{
    for (size_t i = 0; i < older->column_count; i++) {
        const Column *old = &older->columns[i];
        for (size_t j = 0; j < newer->column_count && diff->old_column_now[i] < 0; j++) {
            const Column *new = &newer->columns[j];
            if (diff->new_column_was[j] >= 0 || old->id != new->id ||
                ((by_name_too || old->id == 0) && !text_equal(old->name, new->name)))
                continue;
            diff->old_column_now[i] = (int32_t)j;
            diff->new_column_was[j] = (int32_t)i;
        }
    }
}

static bool same_index(const TableDiff *diff, const Index *old, const Index *new)
{
    bool same = old->part_count == new->part_count &&text_equal(old->method, new->method) &&
                old->primary == new->primary && old->unique == new->unique &&
                old->constraint == new->constraint && old->deferrable == new->deferrable &&
                old->initially_deferred == new->initially_deferred &&
                old->nulls_equal == new->nulls_equal;
    for (size_t i = 0; same && i < old->part_count; i++) {
        const IndexPart *a = &old->parts[i];
        const IndexPart *b = &new->parts[i];
        same = diff->old_column_now[a->column] == b->column && a->descending == b->descending &&
               a->nulls_first == b->nulls_first && a->included == b->included;
    }
    return same;
}

static void pair_indexes(TableDiff *diff, const TableDef *older, const TableDef *newer,
                         bool by_name_too)
{
    for (size_t i = 0; i < older->index_count; i++) {
        const Index *old = &older->indexes[i];
        for (size_t j = 0; j < newer->index_count && diff->old_index_now[i] < 0; j++) {
            const Index *new = &newer->indexes[j];
            if (diff->new_index_was[j] >= 0 || !same_index(diff, old, new) ||
                (by_name_too && !text_equal(old->name, new->name)))
                continue;
            diff->old_index_now[i] = (int32_t)j;
            diff->new_index_was[j] = (int32_t)i;
        }
    }
}

TableDiff table_diff(const TableDef *older, const TableDef *newer, Arena *arena)
{
    TableDiff diff = {unpaired(arena, older->column_count), unpaired(arena, newer->column_count),
                      unpaired(arena, older->index_count), unpaired(arena, newer->index_count)};

    /* A mapping can copy one column twice, and a table have two indexes that are alike. */
    pair_columns(&diff, older, newer, true);
    pair_columns(&diff, older, newer, false);
    pair_indexes(&diff, older, newer, true);
    pair_indexes(&diff, older, newer, false);
    return diff;
}

bool table_diff_same_key(const TableDiff *diff, const TableDef *older, const TableDef *newer)
{
    for (size_t i = 0; i < older->key_count; i++) {
        int32_t now = diff->old_column_now[older->key[i]];
        if (now < 0 || !table_def_in_key(newer, (size_t)now))
            return false;
    }
    return older->key_count == newer->key_count;
}

static bool same_tree(const TableDiff *diff, const TableDef *older, const Expression *old,
                      const TableDef *newer, const Expression *new)
{
    if (old->kind != new->kind || old->operand_count != new->operand_count)
        return false;
    if (old->kind == EXPRESSION_COLUMN)
        return diff->old_column_now[table_def_find_column(older, old->text)] ==
               table_def_find_column(newer, new->text);
    bool same = text_equal(old->text, new->text);
    for (size_t i = 0; same && i < old->operand_count; i++)
        same = same_tree(diff, older, old->operands[i], newer, new->operands[i]);
    return same;
}

bool table_diff_same_expression(const TableDiff *diff, const TableDef *older, const Column *old,
                                const TableDef *newer, const Column *new)
{
    if (old->generated_expression == NULL || new->generated_expression == NULL)
        return old->generated_expression == new->generated_expression;
    Arena arena = {0};
    const Expression *a = expression_parse(old->generated_expression, older, &arena);
    const Expression *b = expression_parse(new->generated_expression, newer, &arena);
    bool same = a == NULL || b == NULL ? a == b : same_tree(diff, older, a, newer, b);
    arena_free(&arena);
    return same;
}

bool table_diff_widens(const Type *type, const Type *wider)
{
    TypeLimit limit;
    if (!type_fit(type, wider, &limit) || limit.characters != TYPE_UNBOUNDED ||
        limit.scale != TYPE_UNBOUNDED)
        return false;
    if (type_is_integer(wider->logical))
        return type_is_integer(type->logical) &&
               type_whole_digits(type) <= type_whole_digits(wider);
    if (wider->logical == TYPE_DECIMAL)
        return type_whole_digits(type) <= type_whole_digits(wider);
    if (wider->logical == TYPE_ENUM)
        return type->source_id == wider->source_id;
    return wider->logical != TYPE_BITS || type->length <= wider->length;
}

/* A place in the definition where the user type is used, or NULL. Only a use has an id. */
static const Type *find_use(const TableDef *def, const UserType *type, const Type *like)
{
    const Type *found = NULL;
    size_t places = def->column_count + def->user_type_count;
    for (size_t i = 0; i < places && found == NULL; i++) {
        const UserType *holder =
            i < def->column_count ? NULL : &def->user_types[i - def->column_count];
        for (size_t part = 0; part <= (holder != NULL ? holder->member_count : 0); part++) {
            const Type *use = holder == NULL ? &def->columns[i].type
                              : part == 0    ? &holder->base
                                             : &holder->members[part - 1].type;
            if (table_def_user_type(def, use) == type &&
                (like == NULL || like->user_type_array == use->user_type_array))
                found = use;
        }
    }
    return found;
}

const UserType *table_diff_user_type_was(const TableDef *older, const TableDef *newer,
                                         const UserType *type)
{
    for (size_t i = 0; i < older->user_type_count; i++) {
        const UserType *old = &older->user_types[i];
        const Type *any = find_use(older, old, NULL);
        const Type *use = any != NULL ? find_use(newer, type, any) : NULL;
        bool same = use != NULL && use->source_id != 0 ? use->source_id == any->source_id
                                                       : text_equal(old->schema, type->schema) &&
                                                             text_equal(old->name, type->name);
        if (same && old->kind == type->kind)
            return old;
    }
    return NULL;
}

bool table_diff_type_holds(const TableDef *def, const Type *type, const UserType *part)
{
    const UserType *user = table_def_user_type(def, type);
    if (user == NULL || user == part)
        return user != NULL;
    bool holds = table_diff_type_holds(def, &user->base, part);
    for (size_t i = 0; !holds && i < user->member_count; i++)
        holds = table_diff_type_holds(def, &user->members[i].type, part);
    return holds;
}

MemberChange table_diff_members(const UserType *older, const UserType *newer)
{
    bool as_many = older->member_count == newer->member_count;
    if (older->kind != USER_ENUM)
        return older->kind != USER_COMPOSITE || as_many ? MEMBERS_KEPT : MEMBERS_UNCLEAR;
    size_t kept = 0;
    for (size_t i = 0; i < newer->member_count && kept < older->member_count; i++)
        kept += text_equal(older->members[kept].name, newer->members[i].name);
    if (kept == older->member_count)
        return MEMBERS_KEPT;

    /* Labels are neither removed nor moved. Among new ones, a renamed one could be any. */
    return as_many ? MEMBERS_RELABELED : MEMBERS_UNCLEAR;
}
