#include "path/grants.h"

#include "http/callers.h"

typedef struct Grant {
    const char *trails;
    Caller sender;
} Grant;

bool grants_read(Grants *grants, const char *directory, const ListenerSettings *settings,
                 Error *error)
{
    grants->count = settings->grant_count;
    grants->items = arena_new(&grants->arena, grants->count, sizeof(Grant));
    bool ok = true;
    for (size_t i = 0; ok && i < grants->count; i++) {
        grants->items[i].trails = settings->grants[i].trails;
        ok = caller_of_grantee(&grants->items[i].sender, directory, &settings->grants[i].to,
                               &grants->arena, error);
    }
    return ok;
}

bool grants_find_sender(const Grants *grants, const HttpRequest *request, const char *trail,
                        const char **sender, Error *error)
{
    bool is_name = trail != NULL && network_is_trail_name(trail);
    *sender = NULL;
    for (size_t i = 0; i < grants->count; i++) {
        const Grant *grant = &grants->items[i];
        if (!caller_has_sent(&grant->sender, request))
            continue;
        *sender = grant->sender.title;
        if (is_name && name_pattern_matches((NamePattern){grant->trails, true}, trail))
            return true;
    }
    if (*sender == NULL)
        return fail(error, SENDER_UNKNOWN);
    return is_name ? fail(error, TRAIL_NOT_GRANTED, trail, *sender)
                   : fail(error, REQUEST_MALFORMED, "names no trail of dirdat");
}
