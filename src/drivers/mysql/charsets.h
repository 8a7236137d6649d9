/* Character sets. All but Unicode's are converted by tables that the server itself is asked for,
 * so a text is what the server would have shown, and the same by load and by stream. */
#pragma once

#include "drivers/mysql/connection.h"

typedef struct MyCharsets MyCharsets;
typedef struct MyCharset MyCharset;

/* Asks nothing yet. The connection must be free whenever one of the calls below takes an Error. */
MyCharsets *my_charsets_new(My *my);
void my_charsets_free(MyCharsets *charsets); /* accepts NULL */

/* By its own name or that of a collation. */
const MyCharset *my_charset_find(MyCharsets *charsets, const char *name, Error *error);

/* Appends the text as UTF-8. False if it has a byte or a character that Unicode lacks. */
bool my_charset_convert(const MyCharset *charset, const char *data, size_t size, Buffer *out);

/* Whether the text is valid, and is UTF-8 as it stands. */
bool my_charset_passes(const MyCharset *charset, const char *data, size_t size);
const char *my_charset_name(const MyCharset *charset);

/* The others below need this first, and yield NULL or 0 for what the server does not have. */
bool my_collations_read(MyCharsets *charsets, Error *error);
const char *my_collation_numbered(const MyCharsets *charsets, uint64_t number);
const char *my_collation_default(const MyCharsets *charsets, const char *charset);
unsigned my_collation_width(const MyCharsets *charsets, const char *collation); /* most bytes */

/* What that reads: a collation, and one that is its character set's default. */
void my_charsets_learn_collation(MyCharsets *charsets, uint64_t number, const char *collation);
void my_charsets_learn_default(MyCharsets *charsets, const char *collation, unsigned width);

/* Whether two collations, or character sets, are of one character set. */
bool my_same_charset(const char *collation, const char *other);

/* A character set or a collation by its present name: older servers call utf8mb3 utf8. */
const char *my_modern_coding(const char *name, Arena *arena);
