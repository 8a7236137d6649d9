#include "deployment/meeting.h"

#include <limits.h>
#include <stdio.h>

#include "deployment/directory.h"

enum {
    MEETING_FORMAT = 1,
    LARGEST_INVITATION = 16 * 1024 * 1024,
};

static const char *path_of(const Group *replicat, const char *suffix, char out[PATH_MAX])
{
    snprintf(out, PATH_MAX, "%s/dirpcs/%s.%s", replicat->directory, replicat->name, suffix);
    return out;
}

/* Releases `json`. Neither file means anything after a power cut. */
static bool put(const Group *replicat, const char *suffix, json_t *json, int64_t id, Error *error)
{
    char path[PATH_MAX];
    Buffer text = {0};
    json_put_number(json, "format", MEETING_FORMAT);
    json_put_number(json, "id", id);
    json_move_to_buffer(json, &text);
    bool ok = file_replace(path_of(replicat, suffix, path), &text, FILE_VOLATILE, error);
    buffer_free(&text);
    return ok;
}

bool meeting_lock(const Group *replicat, File *lock, Error *error)
{
    char path[PATH_MAX];
    if (!deployment_make_directories(replicat->directory, error) ||
        !deployment_lock(lock, path_of(replicat, "meeting-host", path),
                         "a verify or cutover of this target", error))
        return false;
    meeting_withdraw(replicat);
    return true;
}

bool meeting_invite(const Group *replicat, const Invitation *invitation, Error *error)
{
    json_t *json = json_object();
    json_put_text(json, "position", invitation->position);
    json_put_number(json, "delay_ms", invitation->delay_ms);
    json_put_number(json, "longest_ms", invitation->longest_ms);
    if (invitation->tolerated != NULL)
        json_object_set_new(json, "tolerated", json_deep_copy(invitation->tolerated));
    return put(replicat, "meeting", json, invitation->id, error);
}

void meeting_withdraw(const Group *replicat)
{
    char path[PATH_MAX];
    file_remove(path_of(replicat, "meeting", path), &(Error){0});
}

MeetingAnswer meeting_read_answer(const Group *replicat, int64_t id, TrailPosition *trail)
{
    char path[PATH_MAX];
    json_t *json =
        json_read_report(path_of(replicat, "met", path), LARGEST_INVITATION, MEETING_FORMAT);
    int64_t answer = json_get_number(json, "id") == id ? json_get_number(json, "answer") : 0;
    *trail = trail_position_get(json, "trail");
    json_decref(json);
    return answer > ANSWER_NONE && answer <= ANSWER_LEFT ? (MeetingAnswer)answer : ANSWER_NONE;
}

json_t *meeting_read_invitation(const Group *replicat, Invitation *invitation)
{
    char path[PATH_MAX];
    json_t *json = NULL;
    if (file_exists(path_of(replicat, "meeting", path)) &&
        deployment_lock_holder(path_of(replicat, "meeting-host", path)) != 0)
        json = json_read_report(path_of(replicat, "meeting", path), LARGEST_INVITATION,
                                MEETING_FORMAT);
    *invitation =
        (Invitation){json_get_number(json, "id"), json_get_text(json, "position"),
                     json_get_number(json, "delay_ms"), json_get_number(json, "longest_ms"),
                     json_object_get(json, "tolerated")};
    return json;
}

bool meeting_answer(const Group *replicat, int64_t id, MeetingAnswer answer, TrailPosition trail,
                    Error *error)
{
    json_t *json = json_object();
    json_put_number(json, "answer", answer);
    trail_position_put(json, "trail", trail);
    return put(replicat, "met", json, id, error);
}
