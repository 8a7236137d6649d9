/* Writes a source's expression for another engine, if it is sure to mean the same there. */
#pragma once

#include "drivers/fitting.h"

/* Both are false if it is not. The columns in the tree are the source's. */
bool portable_add_condition(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                            const Expression *node);
bool portable_add_value(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                        const Expression *node);

/* False unless the tree is a constant, with or without casts, that is written as a value of the
 * source's type is. */
bool portable_add_constant(Buffer *sql, const RuleDialect *dialect, const Expression *node,
                           const Type *source, const Type *stored);
