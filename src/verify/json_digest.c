#include "verify/json_digest.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/json.h"

enum {
    DEEPEST_NESTING = 500,
    LARGEST_EXPONENT = 100000000,
};

static uint64_t digest_value(Cursor *in, int depth);

static char peek(Cursor *in)
{
    while (in->left > 0 && isspace((unsigned char)*in->next))
        cursor_byte(in);
    return (char)(in->left > 0 ? *in->next : '\0');
}

static bool accept(Cursor *in, char sign)
{
    return peek(in) == sign && cursor_accept(in, sign);
}

static uint64_t mix(uint64_t first, uint64_t second)
{
    return XXH3_64bits_withSeed(&second, sizeof(second), first);
}

static uint64_t digest_string(Cursor *in)
{
    const char *start = in->next;
    cursor_byte(in);
    for (unsigned byte = 0; !in->failed && (byte = cursor_byte(in)) != '"';) {
        if (byte == '\\')
            cursor_byte(in);
    }
    json_t *text =
        json_loadb(start, (size_t)(in->next - start), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    in->failed |= text == NULL;
    uint64_t digest = XXH3_64bits_withSeed(json_string_value(text), json_string_length(text), '"');
    json_decref(text);
    return digest;
}

static bool sees_digit(const Cursor *in)
{
    return in->left > 0 && isdigit((unsigned char)*in->next);
}

static int64_t read_exponent(Cursor *in)
{
    if (!cursor_accept(in, 'e') && !cursor_accept(in, 'E'))
        return 0;
    bool is_negative = !cursor_accept(in, '+') && cursor_accept(in, '-');
    int64_t exponent = 0;
    while (sees_digit(in) && exponent < LARGEST_EXPONENT)
        exponent = exponent * 10 + (cursor_byte(in) - '0');
    return is_negative ? -exponent : exponent;
}

/* Of its sign, its digits without the zeros at either end, and its power of ten. */
static uint64_t digest_number(Cursor *in)
{
    uint64_t digest = cursor_accept(in, '-');
    int64_t power = 0;
    int64_t zeros = -1; /* since the last other digit */
    in->failed |= !sees_digit(in);
    for (bool is_fraction = false; sees_digit(in); is_fraction |= cursor_accept(in, '.')) {
        unsigned digit = cursor_byte(in);
        power -= is_fraction;
        if (digit == '0') {
            zeros += zeros >= 0;
        } else {
            digest = mix(mix(digest, zeros > 0 ? (uint64_t)zeros : 0), digit);
            zeros = 0;
        }
    }
    power += read_exponent(in);
    return zeros < 0 ? '0' : mix(digest, (uint64_t)(power + zeros));
}

static uint64_t digest_container(Cursor *in, char closer, int depth)
{
    uint64_t digest = (uint64_t)closer;
    if (accept(in, closer))
        return digest;
    do {
        uint64_t item = digest_value(in, depth + 1);
        if (closer == '}') {
            in->failed |= !accept(in, ':');
            digest += mix(item, digest_value(in, depth + 1));
        } else {
            digest = mix(digest, item);
        }
    } while (!in->failed && accept(in, ','));
    in->failed |= !accept(in, closer);
    return mix(digest, (uint64_t)closer);
}

static uint64_t digest_value(Cursor *in, int depth)
{
    in->failed |= depth > DEEPEST_NESTING;
    if (in->failed)
        return 0;
    if (accept(in, '{'))
        return digest_container(in, '}', depth);
    if (accept(in, '['))
        return digest_container(in, ']', depth);
    if (peek(in) == '"')
        return digest_string(in);
    const char *start = in->next;
    while (in->left > 0 && islower((unsigned char)*in->next))
        cursor_byte(in);
    return in->next > start ? XXH3_64bits(start, (size_t)(in->next - start)) : digest_number(in);
}

bool json_digest(Value text, uint64_t *digest)
{
    Cursor in = cursor_over(text.data, text.size);
    *digest = digest_value(&in, 0);
    return peek(&in) == '\0' && in.left == 0 && !in.failed;
}
