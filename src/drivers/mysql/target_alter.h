/* Each alteration is one statement, which the server either does whole or not at all. */
#pragma once

#include "drivers/mysql/target_declaration.h"
#include "drivers/mysql/target_layout.h"

bool my_plan_alteration(Target *target, const Alteration *alteration, TablePlan *plan,
                        Error *error);

/* The clause that declares an existing column anew. With NULL for a layout, its type stays. */
const char *my_write_modification(TablePlan *plan, const Column *column,
                                  const MyColumnLayout *layout, bool not_null,
                                  const MyDeclaration *declaration);
