/* The one table of commands, which feeds dispatch, HELP, completion and the reference. */
#pragma once

#include "admin/request.h"
#include "admin/session.h"

/* Reads what follows the command's keywords. It fails through the request's phrase. */
typedef bool CommandParser(Request *request);
typedef bool CommandAction(Session *session, const Request *request, Error *error);

/* A command is done, or accepted with a notice, or refused; `summary` says what, why, or what to
 * do instead. */
struct Command {
    const char *verbs;   /* alternatives, separated by blanks */
    const char *objects; /* likewise; NULL where the verb stands alone */
    const char *syntax;  /* of the rest */
    const char *summary;
    CommandParser *parse;  /* NULL if nothing follows */
    CommandAction *action; /* NULL for a notice or a refusal */
    bool refused;
    bool may_hold_password;
    bool stays_local; /* see remote.h */
};

/* It ends with an empty one. */
extern const Command admin_commands[];

/* Free the request whether or not this succeeds. */
bool commands_parse(Request *request, const char *text, Place origin, Error *error);

/* Logs the notices, and acts. */
bool commands_run(Session *session, Request *request, Error *error);
