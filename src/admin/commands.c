#include "admin/commands.h"

#include "admin/handlers.h"
#include "base/text.h"

static bool pass_the_rest(Request *request)
{
    while (request->phrase.next->kind != TOKEN_END)
        phrase_advance(&request->phrase);
    return true;
}

/* Of the rows of one verb, the one without objects is the last resort. */
const Command admin_commands[] = {
    {"DBLOGIN", NULL,
     "[SOURCEDB database] {USERID user [, PASSWORD password] | USERIDALIAS alias [DOMAIN domain]}",
     "Names the database for TRANDATA and CHECKPOINTTABLE, and tries the login.",
     logins_parse_dblogin, logins_dblogin, .may_hold_password = true},
    {"ADD", "CREDENTIALSTORE", "", "Makes an empty credential store.", NULL, logins_add_store},
    {"ALTER", "CREDENTIALSTORE",
     "{ADD | REPLACE | DELETE} USER user [PASSWORD password] [ALIAS alias] [DOMAIN domain]",
     "Keeps a login under an alias. The user is a name, user@host:port/database, or a URL.",
     logins_parse_alter_store, logins_alter_store, .may_hold_password = true},
    {"INFO", "CREDENTIALSTORE", "[DOMAIN domain]", "Lists the aliases and their users.",
     logins_parse_info_store, logins_show_store},
    {"DELETE", "CREDENTIALSTORE", "", "Removes the store, and the key that lies beside it.", NULL,
     logins_delete_store},

    {"ADD", "TRANDATA", "schema.table [ALLCOLS]",
     "Makes the tables log the key of a changed row, or all its old values.", tables_parse_trandata,
     tables_set_logging},
    {"ADD", "SCHEMATRANDATA", "schema [ALLCOLS]", "Does so for each table that the schema has now.",
     tables_parse_schematrandata, tables_set_logging},
    {"INFO", "TRANDATA", "schema.table", "Shows what the tables log.", tables_parse_trandata,
     tables_show_logging},
    {"INFO", "SCHEMATRANDATA", "schema", "Shows what the schema's tables log.",
     tables_parse_schematrandata, tables_show_logging},
    {"DELETE", "TRANDATA", "schema.table", "Gives the tables their default logging again.",
     tables_parse_trandata, tables_set_logging},
    {"DELETE", "SCHEMATRANDATA", "schema", "Does so for each table of the schema.",
     tables_parse_schematrandata, tables_set_logging},
    {"ADD", "CHECKPOINTTABLE", "[schema.table]",
     "Makes a checkpoint table: this one, that of GLOBALS, or the default.",
     tables_parse_checkpoint, tables_add_checkpoint},
    {"ADD ALTER", "HEARTBEATTABLE", "[, FREQUENCY seconds]",
     "Makes an idle replicat renew its checkpoint row. Heartbeats themselves need no table.",
     heartbeat_table_parse, heartbeat_table_set},
    {"DELETE", "HEARTBEATTABLE", "[!]", "Undoes that.", heartbeat_table_parse_delete,
     heartbeat_table_delete},
    {"INFO", "HEARTBEATTABLE", "", "Shows that setting, and each group's last heartbeat.", NULL,
     heartbeat_table_show},

    {"ADD", "EXTRACT",
     "group, {TRANLOG [, BEGIN {NOW | position}] | SOURCEISTABLE | EXTTRAILSOURCE trail}",
     "Adds an extract of changes, a load, or a pump. LSN, SCN or CSN may stand for BEGIN.",
     extracts_parse_add, extracts_add},
    {"ALTER", "EXTRACT", "groups, BEGIN {NOW | position}",
     "Makes a stopped extract pass over all that was committed up to there.", extracts_parse_alter,
     extracts_alter},
    {"REGISTER", "EXTRACT", "group [DATABASE]",
     "Makes the source keep its log for the extract from now on.", extracts_parse_register,
     extracts_register},
    {"UNREGISTER", "EXTRACT", "group [DATABASE] [!]",
     "Lets the source free that log, and forgets the extract's position.", removal_parse,
     removal_unregister},
    {"DELETE", "CONSUMER", "name, EXTRACT group",
     "Gives up a replicat or path that a rebuilt extract waits for.", removal_parse_consumer,
     removal_delete_consumer},
    {"ADD", "EXTTRAIL EXTFILE", "trail, EXTRACT group [, MEGABYTES n]",
     "Gives an extract a trail, and the size of its files.", trails_parse_change, trails_set},
    {"ALTER", "EXTTRAIL EXTFILE", "trail [, EXTRACT group], MEGABYTES n", "Changes that size.",
     trails_parse_change, trails_set},
    {"DELETE", "EXTTRAIL EXTFILE", "trail [, EXTRACT group]",
     "Undoes ADD EXTTRAIL. The files stay.", trails_parse_change, trails_delete},
    {"INFO", "EXTTRAIL EXTFILE", "[trails]", "Shows each trail's extract, end and file size.",
     trails_parse_info, trails_show},

    {"ADD", "DISTPATH",
     "path SOURCE trail://host:port/services/v2/sources?trail=name "
     "TARGET ws[s]://host:port/services/v2/targets?trail=name "
     "[AUTHENTICATION {USERIDALIAS alias [DOMAIN domain] | CERTFILE file KEYFILE file}] "
     "[CAFILE file] [COMPRESS] [PURGE]",
     "Adds a path, which sends a trail to another deployment. SOURCE may be just the trail.",
     paths_parse_add, paths_add},
    {"ADD", "RMTTRAIL RMTFILE", "trail, EXTRACT group", "Gives a pump its trail at the receiver.",
     paths_parse_remote_trail, paths_add_remote_trail},
    {"DELETE", "RMTTRAIL RMTFILE", "trail [, EXTRACT group]",
     "Undoes ADD RMTTRAIL. The files stay.", paths_parse_remote_trail, paths_delete_remote_trail},
    {"INFO", "RMTTRAIL RMTFILE", "[trails]", "Shows each such trail's path and receiver.",
     trails_parse_info, paths_show_remote_trails},

    {"ADD", "REPLICAT",
     "group, {EXTTRAIL trail | EXTFILE file | SPECIALRUN} [, BEGIN {NOW | time}] "
     "[, EXTSEQNO n [, EXTRBA n]] [, CHECKPOINTTABLE schema.table]",
     "Adds a replicat. With SPECIALRUN it stops at the end of its trail.", replicats_parse_add,
     replicats_add},
    {"ALTER", "REPLICAT", "groups, options of ADD REPLICAT",
     "Moves a stopped replicat. A new trail is read from its start.", replicats_parse_alter,
     replicats_alter},
    {"DELETE", "EXTRACT REPLICAT DISTPATH ER", "groups [!]",
     "Removes stopped groups, and what they keep in their databases; with !, even if those cannot "
     "be reached. Parameter files and trails stay.",
     removal_parse, removal_delete},

    {"START", NULL,
     "[EXTRACT | REPLICAT | DISTPATH | ER] groups [, ATCSN position | AFTERCSN position] [, SKIPTRANSACTION]",
     "Starts groups, with or without a manager. The options are a replicat's.", control_parse_start,
     control_start},
    {"RESTART", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups [, options of START]",
     "Stops those that run, and starts them.", control_parse_start, control_restart},
    {"STOP", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups [!]",
     "Stops groups, and waits until they have ended.", control_parse_stop, control_stop},
    {"KILL", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups",
     "Ends groups at once. Nothing is lost.", control_parse_stop, control_kill},
    {"START", "MANAGER MGR", "", "Starts the manager.", NULL, control_start_manager,
     .stays_local = true},
    {"STOP", "MANAGER MGR", "[!]", "Stops the manager. The groups go on.", control_parse_manager,
     control_stop_manager, .stays_local = true},

    {"INFO STATUS", "ALL", "[TASKS]", "Lists the manager and the groups, with state and lag.",
     info_parse_all, info_show_all},
    {"INFO STATUS", "MANAGER MGR", "", "Says whether the manager runs.", NULL, info_show_manager},
    {"INFO", "SCHEMA", "[schema.]table",
     "Shows each version of the tables' definitions, what it changed, and the columns now.",
     schema_parse_info, schema_show},
    {"INFO", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups [, DETAIL] [, SHOWCH] [, TASKS]",
     "Shows state, lag and positions, and the position of a finished load.", info_parse, info_show},
    {"STATUS", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups [, TASKS]",
     "Says STARTING, RUNNING, STOPPED or ABENDED.", info_parse, info_show_status},
    {"LAG", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups",
     "Shows how far groups are behind the source's commits.", info_parse_lag, info_show_lag},
    {"STATS", NULL,
     "[EXTRACT | REPLICAT | DISTPATH | ER] groups [, TOTAL] [, {TABLE | TOTALSONLY} schema.table] "
     "[, REPORTRATE {HR | MIN | SEC}]",
     "Shows the counts for each table, or their sums, since the group's start.", counts_parse,
     counts_show},
    {"SEND", NULL, "[EXTRACT | REPLICAT | DISTPATH | ER] groups, TRACE [LEVEL n | OFF]",
     "Traces running groups: records and SQL at level 1, more at 2, and values only at 3.",
     send_parse, send_trace},
    {"EDIT", "PARAMS PARAM", "{group | MGR | GLOBALS}",
     "Opens the parameter file in $VISUAL, $EDITOR or vi, and then checks it.", files_parse_name,
     files_edit_params, .stays_local = true},
    {"VIEW", "PARAMS PARAM", "{group | MGR | GLOBALS}",
     "Prints the parameter file without its passwords.", files_parse_name, files_view_params},
    {"VIEW", "REPORT", "{group | MGR}", "Prints the report, and a running group's counts.",
     files_parse_name, files_view_report},

    {"OBEY", NULL, "file", "Runs the file's commands, up to the first that fails.",
     script_parse_obey, script_obey, .stays_local = true},
    {"HELP", NULL, "[command | parameter | @function | PARAMETERS]", "Explains it, or lists them.",
     help_parse, help_show},
    {"HISTORY", NULL, "", "Lists the commands that were typed.", NULL, help_show_history},
    {"EXIT QUIT", NULL, "", "Ends the shell. The groups go on.", NULL, script_exit},

    {"CONNECT DISCONNECT", NULL, "...", "the shell works on the directory that --dir names",
     pass_the_rest, .may_hold_password = true},
    {"CREATE", "SUBDIRS", "", "folders are made when they are needed"},
    {"CREATE OPEN", "WALLET", "", "trails are not encrypted in this version"},
    {"ADD", "MASTERKEY", "...", "trails are not encrypted in this version", pass_the_rest},

    {"ALTER", "DISTPATH RMTTRAIL RMTFILE", "...",
     "DELETE it and ADD it again; a path of the same name goes on where its receiver is",
     .refused = true},
    {"ADD ALTER DELETE INFO START STOP KILL STATS", "RECVPATH", "...",
     "a path begins at its source, so use DISTPATH there", .refused = true},
    {"INFO DELETE UPGRADE", "CHECKPOINTTABLE", "...",
     "use INFO REPLICAT with SHOWCH, DELETE REPLICAT, or the database's own client",
     .refused = true},
    {"PURGE", "EXTTRAIL", "...", "give the manager PURGEOLDEXTRACTS", .refused = true},
    {"VIEW", "GGSEVT MESSAGES", "", "use VIEW REPORT", .refused = true},
    {"LIST", "TABLES", "...", "use INFO TRANDATA", .refused = true},
    {"VERSIONS SHOW CLEANUP REFRESH", NULL, "...",
     "there is nothing to show or tidy; the manager reads its rules at its start", pass_the_rest},
    {"ENCRYPT", NULL, "...", "keep the password with ALTER CREDENTIALSTORE", .refused = true,
     .may_hold_password = true},
    {"SHELL SH", NULL, "...", "run the program from your own shell, between calls of this one",
     .refused = true, .may_hold_password = true},
    {0},
};

static bool refuse_placeholders(Request *request)
{
    for (const Token *token = request->phrase.next; token->kind != TOKEN_END; token++) {
        if (token->kind != TOKEN_PLACEHOLDER)
            continue;
        const char *what = token->secret
                               ? "a placeholder"
                               : arena_format(&request->arena, "the placeholder %s", token->text);
        return request_refuse_at(request, token->place, what,
                                 "put its value there; a value that looks like one goes in quotes");
    }
    return true;
}

/* Its rest would be taken for a comment, and half a password be stored. */
static bool refuse_cut_password(Request *request, const char *text, Place origin)
{
    Lexer lexer = lexer_over(text, origin.file, &request->arena);
    lexer.place.line = origin.line;
    for (Token token = lexer_next(&lexer); token.kind != TOKEN_END; token = lexer_next(&lexer)) {
        if (token.secret && text_starts_with(lexer.next, "--"))
            return request_refuse_at(request, token.place, "a bare password with -- in it",
                                     "put it in quotes, or put a blank before a comment");
    }
    return true;
}

static bool find_command(Request *request, const char **spelled)
{
    for (const Command *row = admin_commands; row->verbs != NULL && request->verb == NULL; row++)
        request->verb = request_accept_any(request, row->verbs);
    if (request->verb == NULL)
        return phrase_expected(&request->phrase, "a command");

    *spelled = request->verb;
    for (const Command *row = admin_commands; row->verbs != NULL; row++) {
        if (!text_in_list(request->verb, strlen(request->verb), row->verbs))
            continue;
        const char *object = row->objects != NULL ? request_accept_any(request, row->objects) : "";
        if (object != NULL)
            request->command = row;
        if (object != NULL && row->objects != NULL) {
            *spelled = arena_format(&request->arena, "%s %s", request->verb, object);
            break;
        }
    }
    return request->command != NULL || phrase_expected(&request->phrase, NULL);
}

bool commands_parse(Request *request, const char *text, Place origin, Error *error)
{
    *request = (Request){0};
    Phrase *phrase = &request->phrase;
    phrase_of_text(phrase, text, origin, &request->arena, error);
    request->place = phrase->next->place;
    if (phrase_at_end(phrase))
        return true;

    const char *spelled = NULL;
    if (!find_command(request, &spelled))
        return false;
    const Command *command = request->command;
    if (command->refused)
        return request_refuse_at(request, request->place, spelled, command->summary);
    if (command->action == NULL)
        request_notice(request, spelled, command->summary);
    else if (!refuse_placeholders(request) || !refuse_cut_password(request, text, origin))
        return false;
    return (command->parse == NULL || command->parse(request)) && phrase_expect_end(phrase);
}

bool commands_run(Session *session, Request *request, Error *error)
{
    const Command *command = request->command;
    return findings_report(&request->notices, error) &&
           (command == NULL || command->action == NULL || command->action(session, request, error));
}
