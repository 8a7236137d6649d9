#include "console/api.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "admin/admin.h"
#include "base/log.h"
#include "base/log_reader.h"
#include "base/memory.h"
#include "base/text.h"
#include "console/messages.h"
#include "console/metrics.h"
#include "console/pipeline.h"
#include "console/series.h"
#include "console/tables.h"
#include "console/versions.h"
#include "deployment/status.h"

enum {
    LARGEST_BODY = 64 * 1024,
    MOST_AT_ONCE = 8,
    DEFAULT_HISTORY_SECONDS = 300,
};

typedef struct {
    Api *api;
    HttpRequest *request;
    const Pass *pass; /* NULL for a caller without one */
    bool may_read;
    unsigned status;
    json_t *answer; /* sent unless the handler has replied by itself */
} Call;

typedef bool Handler(Call *call, Error *error);

typedef struct {
    const char *path;
    Handler *handler;
    Access needed; /* CONTROL is by POST, and all else by GET */
    bool is_slow;  /* only a few of these, and a few commands, run at once */
} Endpoint;

typedef struct {
    Api *api;
    const Endpoint *endpoint;
} Binding;

/* A probe has no token, and learns only the verdict where reading needs one. */
static bool get_health(Call *call, Error *error)
{
    const char *group = call->may_read ? http_argument(call->request, "group") : NULL;
    json_t *pipeline = sampler_pipeline(call->api->sampler, group);
    bool is_healthy = json_get_flag(pipeline, "healthy");
    bool ok = group == NULL || !is_healthy || pipeline_find(pipeline, group) != NULL ||
              fail(error, HOP_UNKNOWN, group);
    json_put_flag(call->answer, "healthy", is_healthy);
    if (call->may_read)
        json_object_set(call->answer, "problems", json_object_get(pipeline, "problems"));
    call->status = is_healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    json_decref(pipeline);
    return ok;
}

/* Groups that cannot be listed show in the health, and must not fail the scrape. */
static bool get_metrics(Call *call, Error *error)
{
    Buffer text = {0};
    json_t *pipeline = sampler_pipeline(call->api->sampler, NULL);
    tables_describe(call->api->directory, call->answer, error);
    metrics_write(pipeline, call->answer,
                  text_equal(http_argument(call->request, "tables"), "true"), &text);
    http_reply(call->request, MHD_HTTP_OK, METRICS_TYPE, text.data, text.size);
    json_decref(pipeline);
    buffer_free(&text);
    return true;
}

static bool get_pipeline(Call *call, Error *error)
{
    (void)error;
    json_put_text(call->answer, "version", TAILRACE_VERSION);
    json_put_flag(call->answer, "may_control",
                  call->pass != NULL && call->pass->access == ACCESS_CONTROL);
    json_object_update_new(call->answer, sampler_pipeline(call->api->sampler, NULL));
    return true;
}

static bool get_history(Call *call, Error *error)
{
    uint64_t seconds = DEFAULT_HISTORY_SECONDS;
    const char *given = http_argument(call->request, "seconds");
    if (given != NULL && (!text_to_number(given, &seconds) || seconds - 1 >= SERIES_SECONDS))
        return fail(error, OPTION_OUT_OF_RANGE, "seconds", (uint64_t)SERIES_SECONDS);
    json_object_update_new(call->answer, sampler_history(call->api->sampler, (int64_t)seconds));
    return true;
}

static bool get_tables(Call *call, Error *error)
{
    return tables_describe(call->api->directory, call->answer, error);
}

static bool get_schema(Call *call, Error *error)
{
    return versions_describe(call->api->directory, http_argument(call->request, "table"),
                             call->answer, error);
}

static bool get_messages(Call *call, Error *error)
{
    return messages_describe(call->api->directory, call->answer, error);
}

static bool put_failure(Call *call, const Outcome *outcome, Error *error)
{
    json_t *said = log_first_error(outcome->messages);
    if (said == NULL)
        return fail(error, COMMAND_CUT_OFF, "it failed without a word");
    call->status = outcome->exit_status == 2 ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_CONFLICT;
    json_object_set(call->answer, "error", said);
    return true;
}

static bool get_status(Call *call, Error *error)
{
    Outcome outcome;
    bool ok = errands_run_status(&call->api->errands, &outcome, error) &&
              (!outcome.is_truncated || fail(error, COMMAND_CUT_OFF, "its output is too long"));
    if (ok && outcome.exit_status == 0)
        http_reply(call->request, MHD_HTTP_OK, "application/json", outcome.output.data,
                   outcome.output.size);
    else if (ok)
        ok = put_failure(call, &outcome, error);
    outcome_free(&outcome);
    return ok;
}

static bool run_script(Call *call, const char *script, Error *error)
{
    Buffer summary = {0};
    Outcome outcome = {0};
    bool ok = admin_check_remote(script, &summary, error);
    if (ok)
        log_message(COMMAND_GIVEN, call->pass->caller.title, call->request->peer,
                    buffer_text(&summary));
    ok = ok && errands_run_script(&call->api->errands, script, &outcome, error);
    if (ok) {
        json_put_text(call->answer, "output", buffer_text(&outcome.output));
        json_put_flag(call->answer, "truncated", outcome.is_truncated);
        json_object_set(call->answer, "messages", outcome.messages);
        ok = outcome.exit_status == 0 || put_failure(call, &outcome, error);
    }
    outcome_free(&outcome);
    buffer_free(&summary);
    return ok;
}

static bool post_command(Call *call, Error *error)
{
    Buffer *body = &call->request->body;
    json_t *json = json_loadb(buffer_text(body), body->size, 0, NULL);
    const char *script = json_get_text(json, "command");
    bool ok = script != NULL
                  ? run_script(call, script, error)
                  : fail(error, CALL_MALFORMED, "a JSON object with the text \"command\"");
    json_decref(json);
    return ok;
}

static bool act_on_group(Call *call, const char *verb, Error *error)
{
    const char *group = http_argument(call->request, "group");
    if (group == NULL || !is_group_name(group))
        return fail(error, CALL_MALFORMED, "?group= and the name of a group");
    char *script = memory_format("%s ER %s", verb, group);
    bool ok = run_script(call, script, error);
    free(script);
    return ok;
}

static bool post_start(Call *call, Error *error)
{
    return act_on_group(call, "START", error);
}

static bool post_stop(Call *call, Error *error)
{
    return act_on_group(call, "STOP", error);
}

static const Endpoint endpoints[] = {
    {"/health", get_health, ACCESS_NONE},
    {"/metrics", get_metrics, ACCESS_READ},
    {"/api/v1/pipeline", get_pipeline, ACCESS_READ},
    {"/api/v1/history", get_history, ACCESS_READ},
    {"/api/v1/tables", get_tables, ACCESS_READ, .is_slow = true},
    {"/api/v1/schema", get_schema, ACCESS_READ, .is_slow = true},
    {"/api/v1/messages", get_messages, ACCESS_READ, .is_slow = true},
    {"/api/v1/status", get_status, ACCESS_READ, .is_slow = true},
    {"/api/v1/command", post_command, ACCESS_CONTROL, .is_slow = true},
    {"/api/v1/start", post_start, ACCESS_CONTROL, .is_slow = true},
    {"/api/v1/stop", post_stop, ACCESS_CONTROL, .is_slow = true},
};

static unsigned status_of(const Error *error)
{
    switch (error->id) {
    case MESSAGE_CALLER_UNKNOWN:
        return MHD_HTTP_UNAUTHORIZED;
    case MESSAGE_CALLER_ONLY_READS:
    case MESSAGE_ORIGIN_FOREIGN:
    case MESSAGE_HOST_FOREIGN:
        return MHD_HTTP_FORBIDDEN;
    case MESSAGE_HOP_UNKNOWN:
        return MHD_HTTP_NOT_FOUND;
    case MESSAGE_CALLS_TOO_MANY:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    default:
        return error_kind(error) == KIND_USAGE ? MHD_HTTP_BAD_REQUEST
                                               : MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

static void refuse(HttpRequest *request, const Error *error)
{
    json_t *answer = json_object();
    status_put_error(json_put_object(answer, "error"), error);
    http_reply_json(request, status_of(error), answer);
}

static bool open_call(const Binding *binding, HttpRequest *request, Call *call, Error *error)
{
    Access needed = binding->endpoint->needed;
    *call = (Call){binding->api, request, .status = MHD_HTTP_OK};
    call->may_read = gate_admit(&binding->api->gate, request, needed, &call->pass, error);
    return call->may_read || (needed == ACCESS_NONE && error->id == MESSAGE_CALLER_UNKNOWN);
}

static void admit(void *context, HttpRequest *request)
{
    const Binding *binding = context;
    Call call;
    Error error;
    if (open_call(binding, request, &call, &error)) {
        request->is_stranger = call.pass == NULL;
        request->state = memcpy(memory_new(1, sizeof(Call)), &call, sizeof(Call));
        return;
    }
    if (binding->endpoint->needed == ACCESS_CONTROL)
        http_log_refusal(request, &error);
    refuse(request, &error);
}

static bool handle(const Endpoint *endpoint, Call *call, Error *error)
{
    if (!endpoint->is_slow)
        return endpoint->handler(call, error);
    atomic_int *running =
        endpoint->needed == ACCESS_CONTROL ? &call->api->commands : &call->api->slow_reads;
    bool ok = atomic_fetch_add(running, 1) < MOST_AT_ONCE
                  ? endpoint->handler(call, error)
                  : fail(error, CALLS_TOO_MANY, MOST_AT_ONCE);
    atomic_fetch_sub(running, 1);
    return ok;
}

static void answer(void *context, HttpRequest *request)
{
    const Binding *binding = context;
    Call *call = request->state;
    Error error;
    call->answer = json_object();
    if (!handle(binding->endpoint, call, &error))
        refuse(request, &error);
    else if (request->status == 0)
        http_reply_json(request, call->status, json_incref(call->answer));
    json_decref(call->answer);
}

static void release(void *context, HttpRequest *request)
{
    (void)context;
    free(request->state);
}

void api_add_routes(Api *api, Arena *arena, HttpRoute **routes, size_t *count)
{
    for (const Endpoint *each = endpoints; each < endpoints + COUNT_OF(endpoints); each++) {
        bool acts = each->needed == ACCESS_CONTROL;
        *ARENA_PUSH(arena, *routes, *count) =
            (HttpRoute){acts ? "POST" : "GET",
                        each->path,
                        acts ? LARGEST_BODY : 0,
                        arena_copy(arena, &(Binding){api, each}, sizeof(Binding)),
                        admit,
                        answer,
                        release};
    }
}
