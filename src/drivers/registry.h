/* Finds the driver for a URL. */
#pragma once

#include "drivers/source.h"
#include "drivers/target.h"

const SourceDriver *registry_find_source(const char *url, Error *error);
const TargetDriver *registry_find_target(const char *url, Error *error);

Source *registry_open_source(const SourceOptions *options, Error *error);
Target *registry_open_target(const TargetOptions *options, Error *error);

/* Both accept NULL. */
void registry_close_source(Source *source);
void registry_close_target(Target *target);

/* The URL, with a relative path in it made absolute. The caller frees it. */
char *registry_absolute_url(const char *url);
