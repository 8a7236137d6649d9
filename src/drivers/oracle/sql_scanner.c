#include "drivers/oracle/sql_scanner.h"

#include "base/text.h"
#include "drivers/oracle/value_text.h"

static const char UNKNOWN_FORM[] = "a value has a form that is not known";

/* Takes the rest of a string whose first quote has been taken. */
static inline bool scan_string(Scanner *in, Literal *literal)
{
    literal->data = in->at;
    for (;;) {
        const char *quote = memchr(in->at, '\'', (size_t)(in->end - in->at));
        if (quote == NULL)
            return scan_fault(in, "a quote is not closed");
        in->at = quote + 1;
        if (in->at == in->end || *in->at != '\'') {
            literal->size = (uint32_t)(quote - literal->data);
            return true;
        }
        literal->is_encoded = true;
        in->at++;
    }
}

static bool scan_argument(Scanner *in, Literal *literal)
{
    return scan_word(in, "'") && scan_string(in, literal);
}

/* One operand of ||. */
static inline bool scan_piece(Scanner *in, Literal *piece, bool *has_escapes)
{
    *has_escapes = false;
    if (scan_word(in, "'"))
        return scan_string(in, piece);
    *has_escapes = piece->is_encoded = true;
    return scan_word(in, "UNISTR(") && scan_argument(in, piece) && scan_word(in, ")");
}

static bool scan_text(Scanner *in, Literal *literal)
{
    const char *first = in->at;
    bool has_escapes = false;
    literal->form = LITERAL_TEXT;
    while (scan_piece(in, literal, &has_escapes)) {
        const char *end = in->at;
        if (scan_word(in, "||")) {
            literal->is_encoded = true;
            continue;
        }
        if (literal->is_encoded)
            *literal = (Literal){first, (uint32_t)(end - first), LITERAL_TEXT, true};
        return true;
    }
    return false;
}

static bool scan_call(Scanner *in, LiteralForm form, Literal *literal)
{
    literal->form = form;
    return scan_argument(in, literal) && !literal->is_encoded && scan_word(in, ")");
}

/* Oracle's default format has neither the century nor the time. */
static bool scan_date(Scanner *in, Literal *literal)
{
    literal->form = LITERAL_TIME;
    if (!scan_argument(in, literal) || literal->is_encoded || !scan_word(in, ","))
        return false;
    if (!scan_word(in, "'SYYYY-MM-DD HH24:MI:SS'") && !scan_word(in, "'YYYY-MM-DD HH24:MI:SS'"))
        return scan_fault(in, "a date is not in the format that was asked for");
    return scan_word(in, ")");
}

static bool scan_bare_number(Scanner *in, Literal *literal)
{
    const char *first = in->at;
    while (in->at < in->end && *in->at != '\0' && strchr("0123456789+-.E", *in->at) != NULL)
        in->at++;
    *literal = (Literal){first, (uint32_t)(in->at - first), LITERAL_TEXT};
    return in->at > first;
}

static bool scan_other(Scanner *in, Literal *literal)
{
    if (scan_word(in, "NULL"))
        return true;
    if (scan_word(in, "TO_DATE("))
        return scan_date(in, literal);
    if (scan_word(in, "TO_TIMESTAMP(") || scan_word(in, "TO_TIMESTAMP_TZ("))
        return scan_call(in, LITERAL_TIME, literal);
    if (scan_word(in, "HEXTORAW("))
        return scan_call(in, LITERAL_HEX, literal);
    if (scan_word(in, "TO_YMINTERVAL(") || scan_word(in, "TO_DSINTERVAL("))
        return scan_call(in, LITERAL_INTERVAL, literal);
    if (scan_word(in, "EMPTY_CLOB()") || scan_word(in, "EMPTY_BLOB()")) {
        literal->form = LITERAL_EMPTY_LOB;
        return true;
    }

    /* The bytes of a JSON column are in a binary format of Oracle's own. */
    if (scan_word(in, "Unsupported Type") ||
        (scan_word(in, "/* JSON */") &&
         (scan_word(in, "EMPTY_BLOB()") ||
          (scan_word(in, "HEXTORAW(") && scan_call(in, LITERAL_HEX, literal))))) {
        literal->form = LITERAL_UNSUPPORTED;
        return true;
    }
    if (in->at < in->end && *in->at == 'U')
        return scan_text(in, literal);
    return scan_bare_number(in, literal);
}

bool scan_literal(Scanner *in, Literal *literal)
{
    scan_blanks(in);
    *literal = (Literal){.data = in->at};
    bool is_quoted = in->at < in->end && *in->at == '\'';
    return (is_quoted ? scan_text(in, literal) : scan_other(in, literal)) ||
           scan_fault(in, UNKNOWN_FORM);
}

/* Negative unless all are hexadecimal digits. */
static int32_t read_hex(const char *digits, size_t count)
{
    int32_t number = 0;
    for (size_t i = 0; i < count; i++) {
        int digit = text_hex_digit(digits[i]);
        if (digit < 0)
            return -1;
        number = number * 16 + digit;
    }
    return number;
}

static bool decode_hex(const Literal *literal, Buffer *out)
{
    size_t size = literal->size / 2;
    char *bytes = buffer_reserve(out, size);
    for (size_t i = 0; i < size; i++) {
        int32_t byte = read_hex(literal->data + 2 * i, 2);
        if (byte < 0)
            return false;
        bytes[i] = (char)byte;
    }
    out->size += size;
    return literal->size % 2 == 0;
}

static bool decode_piece(const Literal *piece, bool has_escapes, uint32_t *high, Buffer *out)
{
    const char *end = piece->data + piece->size;
    for (const char *at = piece->data; at < end;) {
        bool is_escape = has_escapes && *at == '\\';
        if (is_escape && (end - at < 2 || at[1] != '\\')) {
            int32_t unit = end - at > 4 ? read_hex(at + 1, 4) : -1;
            if (unit < 0 || !ora_text_add_utf16((uint32_t)unit, high, out))
                return false;
            at += 5;
            continue;
        }
        if (*high != 0)
            return false;
        buffer_add_char(out, *at);
        at += is_escape || *at == '\'' ? 2 : 1;
    }
    return true;
}

bool sql_literal_decode(const Literal *literal, Buffer *out)
{
    if (literal->form == LITERAL_HEX)
        return decode_hex(literal, out);
    if (!literal->is_encoded) {
        buffer_add(out, literal->data, literal->size);
        return true;
    }
    Scanner in = {literal->data, literal->data + literal->size};
    uint32_t high = 0; /* || can fall between the halves of a pair */
    do {
        Literal piece = {0};
        bool has_escapes = false;
        if (!scan_piece(&in, &piece, &has_escapes) ||
            !decode_piece(&piece, has_escapes, &high, out))
            return false;
    } while (scan_word(&in, "||"));
    return high == 0;
}
