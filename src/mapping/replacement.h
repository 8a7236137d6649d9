/* What ZERODATES and NULCHARS put in the place of a value. */
#pragma once

#include "base/text.h"
#include "drivers/target.h"
#include "params/rules.h"

/* The OddValues that may come from this source, and that the target may not hold. */
static inline unsigned odd_values_at_stake(const TargetDriver *driver, const TableDef *source)
{
    return driver->lacks != 0 && !text_equal(driver->engine, source->engine) ? driver->lacks : 0;
}

/* Whether the value is one of those. */
bool replacement_is_needed(unsigned at_stake, LogicalType type, Value value);

/* A column of text holds any date, and JSON that is kept as text any escape. */
bool replacement_is_spared(const TargetDriver *driver, const Column *existing, const TableDef *def,
                           LogicalType from);

/* NULL if the user has made none. */
const char *replacement_choice(const Replacements *choices, LogicalType type);

Value replacement_for(LogicalType type, Value value, const char *choice, Arena *arena);
Value replacement_for_date(LogicalType type, const char *date, Arena *arena);
