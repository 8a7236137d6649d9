/* A target prints a value in its own way. A form brings that and the source's canonical value to
 * one spelling, and keeps apart all values that the target's type does. */
#pragma once

#include "drivers/target.h"

typedef enum {
    FORM_BYTES,
    FORM_DECIMAL,
    FORM_FLOAT32,
    FORM_FLOAT64,
    FORM_PADDED,
    FORM_DATE,
    FORM_TIME, /* all that ends in seconds */
    FORM_UUID,
    FORM_BITS,
    FORM_JSON,
} Form;

typedef struct {
    char bytes[64];
} FormRoom;

/* For values of the type `source` in a column of the type `stored`, which is no domain. */
Form form_choose(const Type *source, const Type *stored);

/* The result lies in the value, or in `room`. */
Value form_apply(Form form, Value value, FormRoom *room);
