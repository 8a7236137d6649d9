#include "drivers/sqlite/rebuild.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

static const char *skip_space(const char *at)
{
    for (;;) {
        const char *end = NULL;
        if (isspace((unsigned char)*at))
            at++;
        else if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = (end = strstr(at + 2, "*/")) != NULL ? end + 2 : at + strlen(at);
        else
            return at;
    }
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

static const char *skip_piece(const char *at)
{
    if (*at == '(') {
        for (at = skip_space(at + 1); *at != ')' && *at != '\0';)
            at = skip_space(skip_piece(at));
    } else if (*at == '[') {
        at += strcspn(at, "]");
    } else if (*at == '"' || *at == '\'' || *at == '`') {
        char quote = *at++;
        while (*at != '\0' && (*at != quote || at[1] == quote))
            at += *at == quote ? 2 : 1;
    } else {
        while (is_in_word(at[0]) && is_in_word(at[1]))
            at++;
    }
    return *at != '\0' ? at + 1 : at;
}

/* Splits what is in the bracket at its commas, and returns what follows it. */
static const char *split(const char *bracket, Arena *arena, LiteClause **clauses, size_t *count)
{
    const char *at = bracket;
    while (*at == '(' || *at == ',') {
        LiteClause *clause = ARENA_PUSH(arena, *clauses, *count);
        const char *space = at + 1;
        for (at = skip_space(space); *at != ',' && *at != ')' && *at != '\0';
             at = skip_space(space)) {
            const char *end = skip_piece(at);
            *ARENA_PUSH(arena, clause->pieces, clause->count) =
                (LitePiece){arena_slice(arena, space, (size_t)(at - space)),
                            arena_slice(arena, at, (size_t)(end - at))};
            space = end;
        }
    }
    return *at != '\0' ? at + 1 : at;
}

bool lite_rebuild_start(LiteTarget *target, const TableDef *existing, TablePlan *plan,
                        LiteRebuild *rebuild, Error *error)
{
    *rebuild = (LiteRebuild){existing, plan};
    sqlite3_stmt *lookup = lite_statement(
        target, error,
        "SELECT sql FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND sql LIKE 'CREATE TABLE%'",
        existing->name.name);
    bool found = false;
    if (!lite_step(target, lookup, &found, error))
        return false;
    const char *at = found ? arena_text(&plan->arena, lite_text(lookup, 0)) : "";
    sqlite3_reset(lookup);
    while (*at != '(' && *at != '\0')
        at = skip_space(skip_piece(at));
    rebuild->options = split(at, &plan->arena, &rebuild->clauses, &rebuild->clause_count);
    if (rebuild->clause_count < existing->column_count || rebuild->clause_count == 0) {
        rebuild->clause_count = 0;
        findings_add(&plan->findings, TARGET_NOT_A_TABLE, existing->label);
    }
    return true;
}

static bool is_word(const LiteClause *clause, size_t at, const char *words)
{
    char word[16] = "";
    if (at >= clause->count || strlen(clause->pieces[at].text) >= sizeof(word))
        return false;
    memcpy(word, clause->pieces[at].text, strlen(clause->pieces[at].text));
    return text_in_list(text_upper(word), strlen(word), words);
}

/* Removes a constraint of `count` pieces, with its name and the words that qualify it. */
static void remove_constraint(LiteClause *clause, size_t at, size_t count)
{
    size_t end = at + count;
    while (is_word(clause, end, "ASC DESC AUTOINCREMENT STORED VIRTUAL ON"))
        end += is_word(clause, end, "ON") ? 3 : 1;
    if (at >= 2 && is_word(clause, at - 2, "CONSTRAINT"))
        at -= 2;
    for (; at < end && at < clause->count; at++)
        clause->pieces[at] = (LitePiece){" ", ""};
}

static LiteClause *clause_of(LiteRebuild *rebuild, const Column *column)
{
    return &rebuild->clauses[column - rebuild->existing->columns];
}

static void append(LiteRebuild *rebuild, LiteClause *clause, const char *text)
{
    Arena *arena = &rebuild->plan->arena;
    *ARENA_PUSH(arena, clause->pieces, clause->count) = (LitePiece){" ", arena_text(arena, text)};
}

void lite_rebuild_add_constraint(LiteRebuild *rebuild, const char *declaration)
{
    append(rebuild, ARENA_PUSH(&rebuild->plan->arena, rebuild->clauses, rebuild->clause_count),
           declaration);
}

void lite_rebuild_add_column(LiteRebuild *rebuild, const char *declaration)
{
    append(rebuild, &rebuild->clauses[rebuild->existing->column_count - 1],
           arena_format(&rebuild->plan->arena, ", %s", declaration));
}

void lite_rebuild_extend_column(LiteRebuild *rebuild, const Column *column, const char *constraint)
{
    append(rebuild, clause_of(rebuild, column), constraint);
}

void lite_rebuild_set_type(LiteRebuild *rebuild, const Column *column, const char *type)
{
    static const char after_type[] =
        "CONSTRAINT PRIMARY NOT NULL UNIQUE CHECK DEFAULT COLLATE REFERENCES GENERATED AS";
    LiteClause *clause = clause_of(rebuild, column);
    for (size_t at = 1; at < clause->count && !is_word(clause, at, after_type); at++)
        clause->pieces[at] = (LitePiece){"", ""};
    clause->pieces[0].text =
        arena_format(&rebuild->plan->arena, "%s %s ", clause->pieces[0].text, type);
}

void lite_rebuild_set_not_null(LiteRebuild *rebuild, const Column *column, bool not_null)
{
    LiteClause *clause = clause_of(rebuild, column);
    for (size_t at = 1; at < clause->count; at++) {
        if (is_word(clause, at, "NOT") && is_word(clause, at + 1, "NULL"))
            remove_constraint(clause, at, 2);
    }
    if (not_null)
        append(rebuild, clause, "NOT NULL");
}

void lite_rebuild_drop_expression(LiteRebuild *rebuild, const Column *column)
{
    LiteClause *clause = clause_of(rebuild, column);
    for (size_t at = 1; at < clause->count; at++) {
        if (is_word(clause, at, "GENERATED AS"))
            remove_constraint(clause, at, is_word(clause, at, "AS") ? 2 : 4);
    }
    rebuild->no_longer_generated = column;
}

static bool is_name(const char *piece, const char *name)
{
    char quote = piece[0];
    if (is_in_word(quote))
        return strcasecmp(piece, name) == 0;
    for (piece++; piece[0] != '\0' && piece[1] != '\0'; piece++, name++) {
        piece += *piece == quote && quote != '[';
        if (tolower((unsigned char)*piece) != tolower((unsigned char)*name))
            return false;
    }
    return *name == '\0';
}

static bool lists_columns(LiteRebuild *rebuild, const char *bracket, const Index *index)
{
    LiteClause *parts = NULL;
    size_t count = 0;
    split(bracket, &rebuild->plan->arena, &parts, &count);
    bool same = count == index->part_count;
    for (size_t i = 0; same && i < count; i++)
        same =
            parts[i].count > 0 && is_name(parts[i].pieces[0].text,
                                          rebuild->existing->columns[index->parts[i].column].name);
    return same;
}

void lite_rebuild_drop_key(LiteRebuild *rebuild, const Index *index)
{
    size_t words = index->primary ? 2 : 1;
    for (size_t i = 0; i < rebuild->clause_count; i++) {
        LiteClause *clause = &rebuild->clauses[i];
        bool of_column = i < rebuild->existing->column_count;
        for (size_t at = 0; at < clause->count; at++) {
            if (!is_word(clause, at, index->primary ? "PRIMARY" : "UNIQUE"))
                continue;
            if (of_column ? index->part_count == 1 && (size_t)index->parts[0].column == i
                          : at + words < clause->count &&
                                lists_columns(rebuild, clause->pieces[at + words].text, index))
                remove_constraint(clause, at, words + !of_column);
        }
    }

    /* Only a table with a primary key can do without rowids. */
    if (index->primary)
        rebuild->options = strcasestr(rebuild->options, "STRICT") != NULL ? " STRICT" : "";
}

static void add_clauses(const LiteRebuild *rebuild, Buffer *sql)
{
    for (size_t i = 0; i < rebuild->clause_count; i++) {
        const LiteClause *clause = &rebuild->clauses[i];
        const char *separator = i > 0 ? "," : "";
        for (const LitePiece *piece = clause->pieces; piece < clause->pieces + clause->count;
             piece++) {
            if (piece->text[0] == '\0')
                continue;
            bool follows_gap = piece > clause->pieces && piece[-1].text[0] == '\0';
            buffer_format(sql, "%s%s%s", separator, follows_gap ? " " : piece->space, piece->text);
            separator = "";
        }
    }
}

static bool has_counter(const LiteRebuild *rebuild)
{
    for (size_t i = 0; i < rebuild->clause_count; i++) {
        for (size_t at = 0; at < rebuild->clauses[i].count; at++) {
            if (is_word(&rebuild->clauses[i], at, "AUTOINCREMENT"))
                return true;
        }
    }
    return false;
}

bool lite_rebuild_finish(LiteTarget *target, LiteRebuild *rebuild, Error *error)
{
    TablePlan *plan = rebuild->plan;
    const TableDef *existing = rebuild->existing;
    const char *table = table_plan_quote(plan, existing->name.name, '"');
    Buffer text = {0};
    add_clauses(rebuild, &text);
    table_plan_run(plan, "CREATE TABLE tailrace_rebuilt (%s)%s", buffer_text(&text),
                   rebuild->options);

    /* Or the numbers of deleted rows would be given out again. */
    if (has_counter(rebuild))
        table_plan_run(
            plan,
            "UPDATE sqlite_sequence SET name = 'tailrace_rebuilt' WHERE name = %s COLLATE NOCASE",
            table_plan_quote(plan, existing->name.name, '\''));
    buffer_clear(&text);
    for (size_t i = 0; i < existing->column_count; i++) {
        const Column *column = &existing->columns[i];
        if (column->generated_expression != NULL && column != rebuild->no_longer_generated)
            continue;
        buffer_add_text(&text, text.size > 0 ? ", " : "");
        lite_add_name(&text, column->name);
    }
    const char *columns = buffer_text(&text);
    table_plan_run(plan, "INSERT OR ABORT INTO tailrace_rebuilt (%s) SELECT %s FROM %s", columns,
                   columns, table);
    buffer_free(&text);

    /* Otherwise the renaming stumbles over views of the table that is gone for the moment. */
    table_plan_run(plan, "DROP TABLE %s", table);
    table_plan_run(plan, "PRAGMA legacy_alter_table = ON");
    table_plan_run(plan, "ALTER TABLE tailrace_rebuilt RENAME TO %s", table);
    table_plan_run(plan, "PRAGMA legacy_alter_table = OFF");

    sqlite3_stmt *dependants =
        lite_statement(target, error,
                       "SELECT sql FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE"
                       " AND type IN ('index', 'trigger') AND sql IS NOT NULL ORDER BY rowid",
                       existing->name.name);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, dependants, &has_row, error)) && has_row)
        table_plan_run(plan, "%s", lite_text(dependants, 0));
    return ok;
}
