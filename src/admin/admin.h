/* The command shell. docs/admin.md describes its language. */
#pragma once

#include "base/buffer.h"
#include "base/findings.h"

/* Runs the commands, or with none those of standard input. Fails at a script's first failed
 * command; at a terminal, such failures are logged and the shell goes on. */
bool admin_run(const char *directory, const char *const *commands, size_t count, Error *error);

/* Parses every command and acts on none, so OBEY is not followed. Wrong commands, refusals and
 * notices become findings. Fails only if the file cannot be read as text. */
bool admin_check_script(const char *path, Findings *findings, Error *error);

/* Likewise parses a script that has come over the network, and fails at the first command that is
 * wrong or that remote.h forbids. `summary` gets the commands on one line, without passwords. Any
 * thread may call it. */
bool admin_check_remote(const char *text, Buffer *summary, Error *error);

/* The reference of all commands, as a Markdown table. */
void admin_write_reference(Buffer *out);
