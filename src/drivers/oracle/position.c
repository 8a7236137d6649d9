#include "drivers/oracle/position.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

static int compare(uint64_t number, uint64_t other)
{
    return (number > other) - (number < other);
}

/* Reads a number, and the dot after it unless it is the last. */
static inline bool take_number(const char **at, const char *end, unsigned base, uint64_t most,
                               bool is_last, uint64_t *number)
{
    const char *start = *at;
    const char *next = start;
    uint64_t sum = 0;
    for (unsigned digit = 0; next < end && (digit = (unsigned)text_hex_digit(*next)) < base;
         next++) {
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *at = next;
    *number = sum;
    return *at > start && *number <= most && (is_last || (*at < end && *(*at)++ == '.'));
}

static bool take_address(const char **at, const char *end, RedoAddress *address)
{
    uint64_t parts[3];
    for (size_t i = 0; i < 3; i++) {
        if (!take_number(at, end, 16, UINT32_MAX, i == 2, &parts[i]))
            return false;
    }
    *address = (RedoAddress){(uint32_t)parts[0], (uint32_t)parts[1], (uint32_t)parts[2]};
    return true;
}

RedoAddress redo_address_parse(Value text)
{
    RedoAddress address = {0};
    const char *at = text.size > 0 ? memchr(text.data, 'x', text.size) : NULL;
    if (at != NULL) {
        at++;
        take_address(&at, text.data + text.size, &address);
    }
    return address;
}

int redo_address_compare(RedoAddress address, RedoAddress other)
{
    if (address.sequence != other.sequence)
        return compare(address.sequence, other.sequence);
    return address.block != other.block ? compare(address.block, other.block)
                                        : compare(address.offset, other.offset);
}

int ora_position_compare(OraPosition position, OraPosition other)
{
    if (position.scn != other.scn)
        return compare(position.scn, other.scn);
    if (!position.is_partial || !other.is_partial)
        return compare(other.is_partial, position.is_partial);
    return position.thread != other.thread ? compare(position.thread, other.thread)
                                           : redo_address_compare(position.address, other.address);
}

const char *ora_position_format(OraPosition position, char out[ORA_POSITION_SIZE])
{
    RedoAddress address = position.address;
    if (position.is_partial)
        snprintf(out, ORA_POSITION_SIZE, "%" PRIu64 ".%" PRIu32 ".%" PRIx32 ".%" PRIx32 ".%" PRIx32,
                 position.scn, position.thread, address.sequence, address.block, address.offset);
    else
        snprintf(out, ORA_POSITION_SIZE, "%" PRIu64, position.scn);
    return out;
}

static bool parse(const char *text, OraPosition *position)
{
    const char *end = text + strlen(text);
    uint64_t thread = 0;
    position->is_partial = strchr(text, '.') != NULL;
    if (!take_number(&text, end, 10, INT64_MAX, !position->is_partial, &position->scn) ||
        (position->is_partial && !(take_number(&text, end, 10, UINT32_MAX, false, &thread) &&
                                   take_address(&text, end, &position->address))))
        return false;
    position->thread = (uint32_t)thread;
    return text == end;
}

OraPosition ora_position_of(const char *text)
{
    OraPosition position = {0};
    return parse(text, &position) ? position : (OraPosition){0};
}

bool ora_is_position(const char *text)
{
    return parse(text, &(OraPosition){0});
}

bool ora_reached(const char *position, const char *other)
{
    return ora_position_compare(ora_position_of(position), ora_position_of(other)) >= 0;
}

uint64_t ora_position_scn(const char *position)
{
    return ora_position_of(position).scn;
}
