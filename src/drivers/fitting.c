#include "drivers/fitting.h"

#include "base/text.h"
#include "drivers/portable.h"

enum {
    LONGEST_WHOLE_PART = 600, /* characters, that any engine's index has room for */
};

typedef bool PortableWriter(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                            const Expression *node);

bool fitting_is_from(const Fitting *fitting, const char *engine)
{
    return fitting->source != NULL && text_equal(fitting->source->engine, engine);
}

/* A copy with the target's names, or NULL if a column is not there with a like type. */
static Expression *place_columns(const Fitting *fitting, const Expression *node, Arena *arena)
{
    Expression *copy = arena_copy(arena, node, sizeof(*node));
    if (node->kind == EXPRESSION_COLUMN) {
        int32_t index = table_def_find_column(fitting->source, node->text);
        const Column *place = fitting->places[index];
        LogicalType type = fitting->source->columns[index].type.logical;
        if (place == NULL || (place->type.logical != type &&
                              !(type_is_number(type) && type_is_number(place->type.logical))))
            return NULL;
        copy->text = place->name;
    }
    copy->operands = arena_new(arena, node->operand_count, sizeof(Expression *));
    for (size_t i = 0; i < node->operand_count; i++) {
        if ((copy->operands[i] = place_columns(fitting, node->operands[i], arena)) == NULL)
            return NULL;
    }
    return copy;
}

static bool add_tree(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                     const Expression *root, PortableWriter *add_portably, Arena *arena)
{
    if (!fitting_is_from(fitting, dialect->engine))
        return add_portably(sql, fitting, dialect, root);
    root = place_columns(fitting, root, arena);
    if (root != NULL)
        expression_write(root, dialect->quote, sql);
    return root != NULL;
}

static const char *conclude(Buffer *sql, bool ok, const char *text, TablePlan *plan)
{
    const char *written = ok ? arena_text(&plan->arena, buffer_text(sql)) : NULL;
    if (!ok)
        table_plan_omit(plan, "it does not translate: %s", text);
    buffer_free(sql);
    return written;
}

static bool add_fresh(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                      const Expression *node, Arena *arena)
{
    LogicalType type = fitting->source->columns[fitting->column].type.logical;
    while (node->kind == EXPRESSION_CAST && text_is_one_of(node->text, "date text"))
        node = node->operands[0];
    bool suits = node->fresh == FRESH_UUID   ? type == TYPE_UUID || type_is_text(type)
                 : node->fresh == FRESH_DATE ? type == TYPE_DATE
                 : node->fresh == FRESH_MOMENT
                     ? type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMP_TZ
                     : false;
    const char *call =
        suits ? dialect->fresh(node->fresh, type, &fitting_place(fitting)->type, arena) : NULL;
    buffer_add_text(sql, call != NULL ? call : "");
    return call != NULL;
}

static bool is_null(const Expression *node)
{
    while (node->kind == EXPRESSION_CAST)
        node = node->operands[0];
    return node->kind == EXPRESSION_KEYWORD && text_equal(node->text, "NULL");
}

static bool add_default(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                        const Expression *root, Arena *arena)
{
    const Type *type = &fitting->source->columns[fitting->column].type;
    const Type *stored = &fitting_place(fitting)->type;
    bool is_alike = fitting_is_from(fitting, dialect->engine);
    if ((!is_alike || root->kind != EXPRESSION_CAST) &&
        portable_add_constant(sql, dialect, root, type, stored))
        return true;
    if (!is_alike)
        return add_fresh(sql, fitting, dialect, root, arena);
    return add_tree(sql, fitting, dialect, root, portable_add_value, arena);
}

const char *fitting_default(const Fitting *fitting, const RuleDialect *dialect, TablePlan *plan)
{
    const char *text = fitting->source->columns[fitting->column].default_expression;
    const Expression *root = expression_parse_rule(text, fitting->source, &plan->arena);
    if (root != NULL && is_null(root))
        return NULL;
    Buffer sql = {0};
    return conclude(&sql, root != NULL && add_default(&sql, fitting, dialect, root, &plan->arena),
                    text, plan);
}

const char *fitting_condition(const Fitting *fitting, const RuleDialect *dialect, const char *text,
                              TablePlan *plan)
{
    const Expression *root = expression_parse_rule(text, fitting->source, &plan->arena);
    Buffer sql = {0};
    return conclude(&sql,
                    root != NULL && add_tree(&sql, fitting, dialect, root, portable_add_condition,
                                             &plan->arena),
                    text, plan);
}

static const char *write_column_part(const Fitting *fitting, const RuleDialect *dialect,
                                     const SpecialPart *part, const char *name, TablePlan *plan)
{
    const Column *place = fitting->places[table_def_find_column(fitting->source, name)];
    if (place == NULL) {
        table_plan_omit(plan, "the target lacks its column %s", name);
        return NULL;
    }
    const char *quoted = table_plan_quote(plan, place->name, dialect->quote);
    if (part->prefix > 0 && dialect->has_index_prefixes)
        return arena_format(&plan->arena, "%s(%u)", quoted, part->prefix);
    if (part->prefix == 0 || (!fitting->index->unique && place->type.length <= LONGEST_WHOLE_PART))
        return quoted;
    table_plan_omit(plan, "it holds only the first %u characters of %s", part->prefix, name);
    return NULL;
}

const char *fitting_index_part(const Fitting *fitting, const RuleDialect *dialect,
                               const SpecialPart *part, TablePlan *plan)
{
    const Expression *root = expression_parse_rule(part->expression, fitting->source, &plan->arena);
    if (root != NULL && root->kind == EXPRESSION_COLUMN)
        return write_column_part(fitting, dialect, part, root->text, plan);
    Buffer sql = {0};
    buffer_add_char(&sql, '(');
    bool ok =
        root != NULL && add_tree(&sql, fitting, dialect, root, portable_add_value, &plan->arena);
    buffer_add_char(&sql, ')');
    return conclude(&sql, ok, part->expression, plan);
}

const char *fitting_index_body(const Fitting *fitting, const RuleDialect *dialect,
                               bool has_partial_indexes, TablePlan *plan)
{
    const SpecialIndex *index = &fitting->particulars.index;
    bool is_unique = fitting->index->unique;
    bool is_possible = index->method == NULL && index->part_count > 0 &&
                       (index->predicate == NULL || has_partial_indexes || !is_unique);
    for (const SpecialPart *part = index->parts; part < index->parts + index->part_count; part++)
        is_possible &= part->excluder == NULL && (part->collation == NULL || !is_unique);
    if (!is_possible) {
        table_plan_omit(plan, "%s, and the target has no such index", fitting->index->special);
        return NULL;
    }
    const char *body = "";
    for (size_t i = 0; i < index->part_count && !index->parts[i].included; i++) {
        const char *part = fitting_index_part(fitting, dialect, &index->parts[i], plan);
        if (part == NULL)
            return NULL;
        body = arena_format(&plan->arena, "%s%s%s%s", body, i > 0 ? ", " : "(", part,
                            index->parts[i].descending ? " DESC" : "");
    }
    if (index->predicate == NULL || !has_partial_indexes)
        return arena_format(&plan->arena, "%s)", body);
    const char *predicate = fitting_condition(fitting, dialect, index->predicate, plan);
    return predicate != NULL ? arena_format(&plan->arena, "%s) WHERE %s", body, predicate) : NULL;
}

const char *fitting_reference(const Fitting *fitting, char quote, const char *parent,
                              TablePlan *plan)
{
    const char *own = "";
    const char *theirs = "";
    for (size_t i = 0; i < fitting->key->part_count; i++) {
        const char *name = fitting->places[fitting->key->parts[i].column]->name;
        own = arena_format(&plan->arena, "%s%s%s", own, i > 0 ? ", " : "",
                           table_plan_quote(plan, name, quote));
        theirs = arena_format(&plan->arena, "%s%s%s", theirs, i > 0 ? ", " : "",
                              table_plan_quote(plan, fitting->parent_columns[i], quote));
    }
    return arena_format(&plan->arena, "CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)",
                        table_plan_quote(plan, fitting->name, quote), own, parent, theirs);
}

static const char *spell_action(const char *event, const char *action, Arena *arena)
{
    static const char *const known[] = {"restrict", "cascade", "set null", "set default"};
    for (size_t i = 0; i < sizeof(known) / sizeof(known[0]); i++) {
        if (text_equal(action, known[i]))
            return text_upper(arena_format(arena, " ON %s %s", event, known[i]));
    }
    return "";
}

const char *fitting_actions(const Fitting *fitting, TablePlan *plan)
{
    const ForeignKey *key = fitting->key;
    return arena_format(
        &plan->arena, "%s%s%s%s", spell_action("UPDATE", key->on_update, &plan->arena),
        spell_action("DELETE", key->on_delete, &plan->arena), key->deferrable ? " DEFERRABLE" : "",
        fitting->particulars.initially_deferred ? " INITIALLY DEFERRED" : "");
}
