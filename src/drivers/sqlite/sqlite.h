#pragma once

#include "drivers/target.h"

extern const TargetDriver sqlite_target;
