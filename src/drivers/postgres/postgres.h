#pragma once

#include "drivers/source.h"
#include "drivers/target.h"

extern const SourceDriver postgres_source;
extern const TargetDriver postgres_target;
