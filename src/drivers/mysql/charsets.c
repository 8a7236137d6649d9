#include "drivers/mysql/charsets.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    PLANE = 0x10000,
    NO_CHARACTER = 0x110000,
    REPLACEMENT = 0xfffd,
    EUC_SHIFT = 0x8f,
    GB_FIRST_ASTRAL = 189000, /* among the sequences of four bytes */
};

typedef enum {
    SCHEME_UTF8,
    SCHEME_UCS2,
    SCHEME_UTF16,
    SCHEME_UTF16LE,
    SCHEME_UTF32,
    SCHEME_TABLES,
} Scheme;

struct MyCharset {
    const char *name;
    Scheme scheme;
    bool extends_ascii;

    /* Code points by sequence: of one byte, of two, of EUC's shift and two, and by the number of
     * one of GB 18030's four. NULL where there are none. */
    uint32_t *singles;
    uint32_t *pairs;
    uint32_t *shifted;
    uint32_t *quads;
};

typedef struct {
    const char *default_collation;
    unsigned width;
} Facts;

struct MyCharsets {
    My *my;
    Map charsets;
    Map facts;      /* by character set */
    Map collations; /* their names, by number */
    Arena arena;
};

MyCharsets *my_charsets_new(My *my)
{
    MyCharsets *charsets = memory_new(1, sizeof(MyCharsets));
    charsets->my = my;
    return charsets;
}

void my_charsets_free(MyCharsets *charsets)
{
    if (charsets == NULL)
        return;
    map_free(&charsets->charsets);
    map_free(&charsets->facts);
    map_free(&charsets->collations);
    arena_free(&charsets->arena);
    free(charsets);
}

static size_t charset_size(const char *collation)
{
    return strcspn(collation, "_");
}

bool my_same_charset(const char *collation, const char *other)
{
    size_t size = charset_size(collation);
    return size == charset_size(other) && memcmp(collation, other, size) == 0;
}

const char *my_modern_coding(const char *name, Arena *arena)
{
    return my_same_charset(name, "utf8") ? arena_format(arena, "utf8mb3%s", name + strlen("utf8"))
                                         : arena_text(arena, name);
}

void my_charsets_learn_default(MyCharsets *charsets, const char *collation, unsigned width)
{
    Facts facts = {my_modern_coding(collation, &charsets->arena), width};
    *map_place(&charsets->facts, facts.default_collation, charset_size(facts.default_collation)) =
        arena_copy(&charsets->arena, &facts, sizeof(facts));
}

void my_charsets_learn_collation(MyCharsets *charsets, uint64_t number, const char *collation)
{
    map_put_id(&charsets->collations, number,
               (void *)my_modern_coding(collation, &charsets->arena));
}

static bool read_facts(MyCharsets *charsets, Error *error)
{
    MyRows rows = my_query(charsets->my, error,
                           "SELECT DEFAULT_COLLATE_NAME, MAXLEN"
                           " FROM information_schema.CHARACTER_SETS");
    while (my_next(&rows))
        my_charsets_learn_default(charsets, my_field(&rows, 0), (unsigned)my_number(&rows, 1));
    return my_finish(&rows);
}

bool my_collations_read(MyCharsets *charsets, Error *error)
{
    My *my = charsets->my;
    if (charsets->collations.count > 0)
        return true;
    if (!read_facts(charsets, error))
        return false;
    MyRows rows = my_query(my, error,
                           my->is_mariadb && my->version >= 101000
                               ? "SELECT ID, FULL_COLLATION_NAME FROM"
                                 " information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
                               : "SELECT ID, COLLATION_NAME FROM information_schema.COLLATIONS");
    while (my_next(&rows))
        my_charsets_learn_collation(charsets, my_number(&rows, 0), my_field(&rows, 1));
    bool ok = my_finish(&rows);
    if (!ok)
        map_free(&charsets->collations);
    return ok;
}

const char *my_collation_numbered(const MyCharsets *charsets, uint64_t number)
{
    return map_get_id(&charsets->collations, number);
}

const char *my_collation_default(const MyCharsets *charsets, const char *charset)
{
    const Facts *facts = map_get(&charsets->facts, charset, charset_size(charset));
    return facts != NULL ? facts->default_collation : NULL;
}

unsigned my_collation_width(const MyCharsets *charsets, const char *collation)
{
    const Facts *facts = map_get(&charsets->facts, collation, charset_size(collation));
    return facts != NULL ? facts->width : 0;
}

/* The server gives a question mark or U+FFFD for what it cannot convert. */
static uint32_t code_in(const MyRows *rows, const MyCharset *charset)
{
    uint32_t code = (uint32_t)strtoul(my_field(rows, 1), NULL, 16);
    bool is_none = rows->values[1].size != 8 || code > 0x10ffff ||
                   (code == '?' && my_number(rows, 0) != '?') ||
                   (code == REPLACEMENT && !text_equal(charset->name, "gb18030"));
    return is_none ? NO_CHARACTER : code;
}

/* `bytes` is SQL for the sequence with the number n. */
static uint32_t *ask_table(MyCharsets *charsets, const MyCharset *charset, const char *bytes,
                           uint32_t from, uint32_t until, Error *error)
{
    uint32_t *table = arena_new(&charsets->arena, until > 256 ? PLANE : 256, sizeof(uint32_t));
    for (uint32_t i = 0; i < (until > 256 ? PLANE : 256); i++)
        table[i] = NO_CHARACTER;
    Buffer sql = {0};
    buffer_add_text(&sql, "WITH d (i) AS (SELECT 0");
    for (unsigned digit = 1; digit < 16; digit++)
        buffer_format(&sql, " UNION ALL SELECT %u", digit);
    buffer_format(&sql,
                  ") SELECT n, HEX(CONVERT(CONVERT(%s USING %s) USING utf32)) FROM (SELECT %s) s"
                  " WHERE n >= %u AND n < %u",
                  bytes, charset->name,
                  until > 256 ? "a.i * 4096 + b.i * 256 + c.i * 16 + d.i AS n FROM d a, d b, d c, d"
                              : "c.i * 16 + d.i AS n FROM d c, d",
                  from, until);
    MyRows rows = my_query(charsets->my, error, buffer_text(&sql));
    while (my_next(&rows)) {
        if (my_number(&rows, 0) < until)
            table[my_number(&rows, 0)] = code_in(&rows, charset);
    }
    buffer_free(&sql);
    return my_finish(&rows) ? table : NULL;
}

static bool ask_tables(MyCharsets *charsets, MyCharset *charset, Error *error)
{
    static const char quad[] = "CHAR(129 + n DIV 12600, 48 + n DIV 1260 MOD 10,"
                               " 129 + n DIV 10 MOD 126, 48 + n MOD 10)";
    if (!my_collations_read(charsets, error))
        return false;
    unsigned width = my_collation_width(charsets, charset->name);
    if (width == 0)
        return fail(error, MYSQL_CHARSET_UNKNOWN, charset->name);
    charset->singles = ask_table(charsets, charset, "CHAR(n)", 0, 256, error);
    if (charset->singles == NULL)
        return false;
    charset->extends_ascii = true;
    for (uint32_t i = 0; i < 0x80; i++)
        charset->extends_ascii &= charset->singles[i] == i;
    if (width > 1 &&
        (charset->pairs = ask_table(charsets, charset, "CHAR(n)", 0x8000, PLANE, error)) == NULL)
        return false;
    if (width == 3)
        charset->shifted = ask_table(charsets, charset, "CHAR(143, n)", 0xa100, PLANE, error);
    if (width == 4)
        charset->quads = ask_table(charsets, charset, quad, 0, 39420, error);
    return width < 3 || charset->shifted != NULL || charset->quads != NULL;
}

static Scheme scheme_of(const char *name)
{
    static const char *const names[] = {"utf8 utf8mb3 utf8mb4 binary", "ucs2", "utf16", "utf16le",
                                        "utf32"};
    Scheme scheme = SCHEME_UTF8;
    while (scheme < SCHEME_TABLES && !text_in_list(name, strlen(name), names[scheme]))
        scheme++;
    return scheme;
}

const MyCharset *my_charset_find(MyCharsets *charsets, const char *name, Error *error)
{
    size_t size = charset_size(name);
    MyCharset *charset = map_get(&charsets->charsets, name, size);
    if (charset != NULL)
        return charset;
    charset = arena_new(&charsets->arena, 1, sizeof(MyCharset));
    charset->name = arena_slice(&charsets->arena, name, size);
    charset->scheme = scheme_of(charset->name);
    if (charset->scheme == SCHEME_TABLES && !ask_tables(charsets, charset, error))
        return NULL;
    *map_place(&charsets->charsets, name, size) = charset;
    return charset;
}

const char *my_charset_name(const MyCharset *charset)
{
    return charset->name;
}

static size_t count_ascii(const char *data, size_t size)
{
    size_t count = 0;
    for (uint64_t word; count + sizeof(word) <= size; count += sizeof(word)) {
        memcpy(&word, data + count, sizeof(word));
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (count < size && (unsigned char)data[count] < 0x80)
        count++;
    return count;
}

bool my_charset_passes(const MyCharset *charset, const char *data, size_t size)
{
    if (charset->scheme != SCHEME_UTF8 && !charset->extends_ascii)
        return size == 0;
    size_t plain = count_ascii(data, size);
    return plain == size ||
           (charset->scheme == SCHEME_UTF8 && text_is_utf8(data + plain, size - plain));
}

static uint32_t take_quad(const MyCharset *charset, unsigned first, unsigned second, Cursor *in)
{
    unsigned third = cursor_byte(in);
    unsigned fourth = cursor_byte(in);
    if (first < 0x81 || third < 0x81 || third > 0xfe || fourth < '0' || fourth > '9')
        return NO_CHARACTER;
    uint32_t number =
        (((first - 0x81) * 10 + second - '0') * 126 + third - 0x81) * 10 + fourth - '0';
    if (number >= GB_FIRST_ASTRAL)
        return PLANE + number - GB_FIRST_ASTRAL;
    return number < PLANE ? charset->quads[number] : NO_CHARACTER;
}

static uint32_t take_by_tables(const MyCharset *charset, Cursor *in)
{
    unsigned first = cursor_byte(in);
    if (charset->singles[first] != NO_CHARACTER || charset->pairs == NULL)
        return charset->singles[first];
    if (first == EUC_SHIFT && charset->shifted != NULL)
        return charset->shifted[cursor_big_endian(in, 2)];
    unsigned second = cursor_byte(in);
    if (charset->quads != NULL && second >= '0' && second <= '9')
        return take_quad(charset, first, second, in);
    return charset->pairs[first << 8 | second];
}

static uint32_t take_unit(const MyCharset *charset, Cursor *in)
{
    uint32_t unit = (uint32_t)cursor_big_endian(in, 2);
    return charset->scheme == SCHEME_UTF16LE ? (unit & 0xff) << 8 | unit >> 8 : unit;
}

static uint32_t take_character(const MyCharset *charset, Cursor *in)
{
    if (charset->scheme == SCHEME_TABLES)
        return take_by_tables(charset, in);
    if (charset->scheme == SCHEME_UTF32)
        return (uint32_t)cursor_big_endian(in, 4);
    uint32_t high = take_unit(charset, in);
    if (charset->scheme == SCHEME_UCS2 || high >> 10 != 0xd800 >> 10)
        return high;
    uint32_t low = take_unit(charset, in);
    return low >> 10 == 0xdc00 >> 10 ? PLANE + ((high & 0x3ff) << 10 | (low & 0x3ff))
                                     : NO_CHARACTER;
}

static void add_utf8(Buffer *out, uint32_t code)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < PLANE ? 3 : 4;
    char *room = buffer_reserve(out, size);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        room[i] = (char)(0x80 | (code & 0x3f));
    room[0] = (char)(leads[size] | code);
    out->size += size;
}

bool my_charset_convert(const MyCharset *charset, const char *data, size_t size, Buffer *out)
{
    if (my_charset_passes(charset, data, size)) {
        buffer_add(out, data, size);
        return true;
    }
    if (charset->scheme == SCHEME_UTF8)
        return false;
    for (Cursor in = cursor_over(data, size); in.left > 0;) {
        uint32_t code = take_character(charset, &in);
        if (in.failed || code >= NO_CHARACTER || (code >= 0xd800 && code <= 0xdfff))
            return false;
        add_utf8(out, code);
    }
    return true;
}
