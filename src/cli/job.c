#include "cli/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/text.h"
#include "base/url.h"
#include "deployment/directory.h"
#include "drivers/registry.h"
#include "extract/control.h"
#include "extract/resync.h"
#include "replicat/control.h"

static const char signature[] =
    "-- Written by `tailrace sync`, which writes it again at each start.\n";

void job_free(Job *job)
{
    group_close(&job->extract);
    group_close(&job->replicat);
    buffer_free(&job->extract_text);
    buffer_free(&job->replicat_text);
    arena_free(&job->arena);
    *job = (Job){0};
}

static bool check_options(const Options *options, Error *error)
{
    const char *const *values = options->values;
    if (values[OPTION_RELEASE_LOG] != NULL && !text_equal(values[OPTION_RELEASE_LOG], "capture") &&
        !text_equal(values[OPTION_RELEASE_LOG], "apply"))
        return fail(error, OPTION_WRONG, "--release-log", "takes `capture` or `apply`");
    if (values[OPTION_RECREATE] != NULL &&
        (values[OPTION_NO_LOAD] != NULL || values[OPTION_START_AT] != NULL))
        return fail(error, OPTION_WRONG, "--recreate", "needs a load to fill the tables again");
    if (values[OPTION_TAKE_OVER] != NULL && values[OPTION_NO_LOAD] == NULL &&
        values[OPTION_START_AT] == NULL)
        return fail(error, OPTION_WRONG, "--take-over", "needs --no-load or --start-at");
    if (values[OPTION_NAME] != NULL && !is_group_name(values[OPTION_NAME]))
        return fail(error, OPTION_WRONG, "--name",
                    "takes up to 40 lower-case letters, digits and underscores");
    return true;
}

static bool add_number(Buffer *text, const char *parameter, const char *option, const char *value,
                       uint64_t most, Error *error)
{
    uint64_t number = 0;
    if (value == NULL)
        return true;
    if (!text_to_number(value, &number) || number == 0 || number > most)
        return fail(error, OPTION_OUT_OF_RANGE, option, most);
    buffer_format(text, "LOADOPTIONS %s %" PRIu64 "\n", parameter, number);
    return true;
}

/* Moves past the comma between a list's items. False at its end. */
static bool next_item(const char **list)
{
    if (**list != ',')
        return false;
    *list += 1 + strspn(*list + 1, " ");
    return true;
}

static bool add_tables(Job *job, const char *list, Error *error)
{
    bool ok = true;
    do {
        TablePattern pattern;
        ok = table_pattern_read(&list, 2, &job->arena, &pattern);
        if (ok)
            buffer_format(&job->extract_text, "TABLE %s;\n",
                          table_pattern_spell(pattern, &job->arena));
    } while (ok && next_item(&list));
    return (ok && *list == '\0') ||
           fail(error, OPTION_WRONG, "--tables",
                "takes schema.table,... with double quotes around unusual names");
}

static bool add_schema_maps(Job *job, const char *list, Error *error)
{
    bool ok = true;
    do {
        NamePattern from;
        NamePattern to;
        ok = name_pattern_read(&list, &job->arena, &from) && *list++ == '=' &&
             name_pattern_read(&list, &job->arena, &to);
        if (ok) {
            buffer_add_text(&job->replicat_text, "SCHEMAMAP ");
            name_pattern_write(from, &job->replicat_text);
            buffer_add_text(&job->replicat_text, " = ");
            name_pattern_write(to, &job->replicat_text);
            buffer_add_char(&job->replicat_text, '\n');
        }
    } while (ok && next_item(&list));
    return (ok && *list == '\0') ||
           fail(error, OPTION_WRONG, "--schema-map",
                "takes from=to,... with double quotes around unusual names");
}

static bool add_type_map(Job *job, const char *map, Error *error)
{
    const char *equals = strrchr(map, '=');
    if (equals == NULL)
        return fail(error, OPTION_WRONG, "--type-map",
                    "takes type=type or schema.table.column=type");

    const char *from = arena_slice(&job->arena, map, (size_t)(equals - map));
    const char *rest = from + strspn(from, " ");
    TablePattern column;
    Buffer *text = &job->replicat_text;
    buffer_add_text(text, "AUTOSCHEMAOPTIONS TYPEMAP ");
    if (table_pattern_read(&rest, 3, &job->arena, &column) && rest[strspn(rest, " ")] == '\0')
        buffer_add_text(text, table_pattern_spell(column, &job->arena));
    else
        buffer_add_quoted(text, from, '\'');
    buffer_add_text(text, " = ");
    buffer_add_quoted(text, equals + 1, '\'');
    buffer_add_char(text, '\n');
    return true;
}

static void start_file(Buffer *text, const char *group, const char *database, const char *url,
                       const char *name)
{
    buffer_format(text, "%s%s\n%s ", signature, group, database);
    buffer_add_quoted(text, url, '\'');
    buffer_format(text, "\nREPLICATION %s\nEXTTRAIL dirdat/aa\nGETTRUNCATES\n", name);
}

static void add_quoted(Buffer *text, const char *parameter, const char *value)
{
    if (value == NULL)
        return;
    buffer_format(text, "%s ", parameter);
    buffer_add_quoted(text, value, '\'');
    buffer_add_char(text, '\n');
}

/* A stream cannot make up for cascades that the log lacks, so they need not tie loads together. */
static bool leaves_cascades_out(const Options *options)
{
    Error ignored;
    const SourceDriver *source = registry_find_source(options->arguments[0], &ignored);
    const TargetDriver *target = registry_find_target(options->arguments[1], &ignored);
    return source != NULL && source->hides_cascades && target != NULL && target->stream != NULL;
}

static bool write_extract(Job *job, const Options *options, bool prepare_source, Error *error)
{
    const char *const *values = options->values;
    Buffer *text = &job->extract_text;
    bool from_log = values[OPTION_NO_LOAD] != NULL || values[OPTION_START_AT] != NULL;
    buffer_format(text, "PURGEOLDEXTRACTS\n%sAUTOLOAD %s\n",
                  prepare_source ? "PREPARESOURCE\n" : "", from_log ? "NEW" : "ALL");
    if (leaves_cascades_out(options))
        buffer_add_text(text, "IGNORECASCADES\n");
    if (text_equal(values[OPTION_RELEASE_LOG], "apply"))
        buffer_add_text(text, "RELEASELOG ON APPLY\n");
    add_quoted(text, "STARTAT", values[OPTION_START_AT]);
    add_quoted(text, "TAKEOVER", values[OPTION_TAKE_OVER]);
    return add_number(text, "CONNECTIONS", "--load-connections", values[OPTION_LOAD_CONNECTIONS],
                      PARAMS_MOST_CONNECTIONS, error) &&
           add_number(text, "ROWSPERSECOND", "--load-rate", values[OPTION_LOAD_RATE], UINT32_MAX,
                      error) &&
           add_tables(job, values[OPTION_TABLES] != NULL ? values[OPTION_TABLES] : "*.*", error);
}

static bool add_replacement(Buffer *text, const char *parameter, const char *nothing,
                            bool (*is_fit)(const char *), const char *value)
{
    if (value == NULL)
        return true;
    buffer_format(text, "%s ", parameter);
    if (strcasecmp(value, nothing) == 0)
        buffer_add_text(text, nothing);
    else
        buffer_add_quoted(text, value, '\'');
    buffer_add_char(text, '\n');
    return strcasecmp(value, nothing) == 0 || is_fit(value);
}

static bool add_replacements(Buffer *text, const char *const *values, Error *error)
{
    if (!add_replacement(text, "ZERODATES", "NULL", replacement_is_date, values[OPTION_ZERO_DATES]))
        return fail(error, OPTION_WRONG, "--zero-dates", "takes `null` or a date as YYYY-MM-DD");
    return add_replacement(text, "NULCHARS", "REMOVE", replacement_is_character,
                           values[OPTION_NUL_CHARS]) ||
           fail(error, OPTION_WRONG, "--nul-chars",
                "takes `remove` or one character, other than \" and \\");
}

static bool write_replicat(Job *job, const Options *options, Error *error)
{
    const char *const *values = options->values;
    buffer_format(&job->replicat_text,
                  "DDL AUTOSCHEMA INCLUDE ALL%s%s\nDDLOPTIONS NOREPORT\nREQUIREEMPTY\n",
                  values[OPTION_RECREATE] != NULL ? " INCLUDE OPTYPE RECREATE" : "",
                  values[OPTION_DROP_COLUMNS] != NULL ? " INCLUDE OPTYPE DROP" : "");
    if (!add_replacements(&job->replicat_text, values, error))
        return false;
    for (size_t i = 0; i < options->type_map_count; i++) {
        if (!add_type_map(job, options->type_maps[i], error))
            return false;
    }
    if (values[OPTION_SCHEMA_MAP] != NULL &&
        !add_schema_maps(job, values[OPTION_SCHEMA_MAP], error))
        return false;
    /* In quotes, names stay exactly as they are. */
    buffer_format(&job->replicat_text, "MAP *.*, TARGET %s;\n",
                  registry_are_alike(options->arguments[0], options->arguments[1]) ? "\"*\".\"*\""
                                                                                   : "*.*");
    return true;
}

static bool make_group(Group *group, Buffer *text, const char *directory, const char *url,
                       Error *error)
{
    Params params;
    bool ok = params_parse(buffer_text(text), "the command line", &params, error);
    if (ok) {
        group_init(group, directory, &params);
        group->url = url;
    }
    params_free(&params);
    return ok;
}

/* Opens the group as an earlier `sync` left it, and leaves it closed if none did. */
static bool open_earlier(Group *group, const char *directory, const char *name, Error *error)
{
    Arena arena = {0};
    const char *path = deployment_params_path(directory, name, &arena);
    Buffer text = {0};
    *group = (Group){0};
    bool ok =
        !file_exists(path) ||
        (file_read_whole(path, SIZE_MAX, &text, error) &&
         (text_starts_with(buffer_text(&text), signature) || fail(error, FILE_NOT_OURS, path)) &&
         group_open(group, directory, name, error));
    buffer_free(&text);
    arena_free(&arena);
    return ok;
}

static bool same_schema_rules(const SchemaRules *a, const SchemaRules *b)
{
    for (size_t i = 0; i < a->move_count && i < b->move_count; i++) {
        if (!text_equal(a->moves[i].source.text, b->moves[i].source.text) ||
            !text_equal(a->moves[i].target, b->moves[i].target))
            return false;
    }
    return a->move_count == b->move_count;
}

static const char *keep(Job *job, char *text)
{
    const char *kept = arena_text(&job->arena, text);
    free(text);
    return kept;
}

static bool compose(Job *job, const Options *options, bool prepare_source, const Group earlier[2],
                    Error *error)
{
    const char *source = registry_absolute_url(options->arguments[0], ".", &job->arena);
    const char *target = registry_absolute_url(options->arguments[1], ".", &job->arena);
    const char *bare_source = keep(job, url_without_secrets(source));
    const char *bare_target = keep(job, url_without_secrets(target));
    const char *both = arena_format(&job->arena, "%s %s", bare_source, bare_target);

    const char *name = options->values[OPTION_NAME];
    job->resuming = earlier[0].checkpoint_path != NULL && file_exists(earlier[0].checkpoint_path);
    if (job->resuming && name != NULL && !text_equal(name, earlier[0].params.name))
        return fail(error, JOB_DIFFERS, options->directory, "--name");
    if (job->resuming)
        name = earlier[0].params.name;
    if (name == NULL)
        name = arena_format(&job->arena, "%012" PRIx64, XXH3_64bits(both, strlen(both)) >> 16);
    job->same_databases = job->resuming &&
                          text_equal(earlier[0].params.login.database, bare_source) &&
                          text_equal(earlier[1].params.login.database, bare_target);

    start_file(&job->extract_text, "EXTRACT " JOB_EXTRACT, "SOURCEDB", bare_source, name);
    start_file(&job->replicat_text, "REPLICAT " JOB_REPLICAT, "TARGETDB", bare_target, name);
    return write_extract(job, options, prepare_source, error) &&
           write_replicat(job, options, error) &&
           make_group(&job->extract, &job->extract_text, options->directory, source, error) &&
           make_group(&job->replicat, &job->replicat_text, options->directory, target, error) &&
           (!job->resuming || earlier[1].params.kind == 0 ||
            same_schema_rules(&earlier[1].params.schema, &job->replicat.params.schema) ||
            fail(error, JOB_DIFFERS, options->directory, "--schema-map"));
}

static bool target_has_checkpoint(const Group *replicat)
{
    Error ignored;
    TargetCheckpoint checkpoint = {0};
    TargetOptions options = replicat_target_options(replicat);
    options.read_only = true;
    Target *target = registry_open_target(&options, &ignored);
    bool found = target != NULL && target->driver->read_checkpoint(target, &checkpoint, &ignored) &&
                 checkpoint.trail.incarnation != 0;
    registry_close_target(target);
    buffer_free(&checkpoint.source_position);
    return found;
}

/* Whether it goes on although the directory has no checkpoint. A database that cannot be asked is
 * reported by the checks. */
static bool is_lost_one(const Job *job)
{
    bool anchored = false;
    bool has_moved = false;
    if (resync_all_is_waiting(&job->extract))
        return true;
    return extract_find_anchor(&job->extract, &anchored, &has_moved, &(Error){0}) && anchored &&
           (!has_moved || target_has_checkpoint(&job->replicat));
}

bool job_build(Job *job, const Options *options, bool prepare_source, Error *error)
{
    Group earlier[2] = {0};
    *job = (Job){0};
    bool ok = check_options(options, error) &&
              registry_find_source(options->arguments[0], error) != NULL &&
              registry_find_target(options->arguments[1], error) != NULL &&
              open_earlier(&earlier[0], options->directory, JOB_EXTRACT, error) &&
              open_earlier(&earlier[1], options->directory, JOB_REPLICAT, error) &&
              compose(job, options, prepare_source, earlier, error);
    job->resuming = ok && (job->resuming || is_lost_one(job));
    group_close(&earlier[0]);
    group_close(&earlier[1]);
    return ok;
}

bool job_make_up(Job *job, const Options *options, Error *error)
{
    *job = (Job){0};
    return registry_find_source(options->arguments[0], error) != NULL &&
           registry_find_target(options->arguments[1], error) != NULL &&
           compose(job, options, false, (Group[2]){0}, error);
}

static bool write_files(Group *group, const Buffer *text, Error *error)
{
    bool ok = group_lock(group, error) &&
              file_replace(group->params_path, text, FILE_DURABLE, error) &&
              group_ensure_entry(group, error);
    file_close(&group->lock);
    return ok;
}

bool job_write_files(Job *job, Error *error)
{
    /* The replicat's come first: from then on, the trail is kept for it. */
    return write_files(&job->replicat, &job->replicat_text, error) &&
           write_files(&job->extract, &job->extract_text, error);
}
