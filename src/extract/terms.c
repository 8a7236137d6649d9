#include "extract/terms.h"

#include "deployment/copies.h"
#include "extract/rebuild.h"

SourceOptions extract_source_options(const Group *group)
{
    return (SourceOptions){
        .url = group->url,
        .name = group->params.name,
        .selects = params_selects,
        .selection = &group->params,
        .params = &group->params,
        .predecessor = group->params.take_over,
        .spill_directory = group->spill_directory,
        .may_alter_tables = group->params.prepare_source,
        .has_standby = copies_are_possible(group),
        .bulk_lag = group->params.bulk_lag_bytes,
    };
}

SourcePurpose extract_source_purpose(const Group *group, bool resuming)
{
    return (SourcePurpose){
        .resuming = resuming,
        .loading = group->params.autoload == AUTOLOAD_ALL || group->reads_tables,
        .only_loading = group->reads_tables,
        .load_connections = (unsigned)group->params.load_connections,
    };
}

void extract_check_selection(const Params *params, const TableDefList *tables, bool resuming,
                             Findings *findings)
{
    for (size_t i = 0; i < params->rule_count; i++) {
        TablePattern pattern = params->rules[i]->source;
        size_t table = 0;
        while (table < tables->count && !table_pattern_matches(pattern, tables->items[table]->name))
            table++;
        if (table < tables->count)
            continue;

        /* A name without wildcards that matches nothing is most likely misspelt. */
        const char *spelled = table_pattern_spell(pattern, &findings->arena);
        if (table_pattern_has_wildcard(pattern) || resuming || params->exclusion_count > 0)
            findings_add(findings, NOTHING_MATCHES, spelled);
        else
            findings_add(findings, TABLE_UNKNOWN, spelled);
    }
}

const char *extract_first_position(const Group *group)
{
    return group->entry.begin.position != NULL ? group->entry.begin.position
                                               : group->params.start_at;
}

/* `held` gets the position from which the log can be read. */
static bool check_predecessor(const Params *params, Source *source, Buffer *held,
                              Findings *findings, Error *error)
{
    if (source->driver->check_predecessor == NULL)
        findings_add(findings, TAKEOVER_UNSUPPORTED, "this source holds no log for other programs");
    else if (params->autoload == AUTOLOAD_ALL)
        findings_add(findings, TAKEOVER_UNSUPPORTED, "AUTOLOAD ALL would send every row again");
    else if (!source->driver->check_predecessor(source, held, error))
        return false;
    return true;
}

bool extract_check_first_start(const Group *group, Source *source, Findings *findings, Error *error)
{
    const Params *params = &group->params;
    const SourceDriver *driver = source->driver;
    const char *start_at = extract_first_position(group);
    SourceRetention retention = {0};
    if (start_at != NULL && !driver->is_position(start_at))
        return fail(error, POSITION_INVALID, start_at);
    if (!driver->retention(source, &retention, error))
        return false;

    /* Without a load, the user may well have made the hold for us, before taking a backup. */
    if (retention.spoken_for) {
        Error gap;
        fail(&gap, DIRECTORY_LOST, source->holder, params->name);
        rebuild_offer_resync(group, &gap);
        findings_keep(findings, &gap);
    } else if (retention.held && (params->autoload == AUTOLOAD_ALL || params->take_over != NULL)) {
        findings_add(findings, NAME_TAKEN, source->holder, params->name);
    }
    Buffer held = {0};
    buffer_set_text(&held, retention.position);
    bool ok = params->take_over == NULL || retention.held ||
              check_predecessor(params, source, &held, findings, error);
    if (ok && start_at != NULL && !driver->reached(start_at, buffer_text(&held)))
        findings_add(findings, START_NOT_HELD, start_at, buffer_text(&held));
    buffer_free(&held);
    return ok;
}
