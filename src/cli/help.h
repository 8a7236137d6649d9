#pragma once

/* With NULL, or a topic that is unknown, it lists the commands. */
int help_print(const char *topic);
