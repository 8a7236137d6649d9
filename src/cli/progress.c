#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/status.h"

enum {
    BAR_WIDTH = 16,
    FIRST_LINE_MS = 1000,
    LINE_INTERVAL_MS = 5000,
};

static bool has_bar(void)
{
    return isatty(STDERR_FILENO) && !log_is_json();
}

static void draw_bar(int percent, const char *text)
{
    struct winsize window = {0};
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > BAR_WIDTH * 2
                      ? window.ws_col
                      : 80;
    int filled = percent * BAR_WIDTH / 100;
    fprintf(stderr, "\r\033[K[%.*s%*s] %.*s", filled, "################", BAR_WIDTH - filled, "",
            columns - BAR_WIDTH - 4, text);
}

void progress_show(Progress *progress, const Headway *headway)
{
    int64_t now = clock_ms();
    int64_t rows = headway->rows;
    int64_t expected = headway->expected_rows > rows ? headway->expected_rows : rows;
    if (!progress->is_under_way || rows < progress->rows_at_start)
        *progress = (Progress){true, now, rows, now + FIRST_LINE_MS};

    int64_t rate = (rows - progress->rows_at_start) * 1000 / (now - progress->started_ms + 1);
    int percent = expected > 0 ? (int)(rows * 100 / expected) : 0;
    char left[TEXT_QUANTITY_SIZE] = "?";
    if (rate > 0)
        text_of_duration((uint64_t)((expected - rows) / rate), left);
    char text[256];
    snprintf(text, sizeof(text),
             "%d%%, %" PRId64 "/%" PRId64 " rows, %" PRId64 " rows/s, %s left, %" PRId64 "/%" PRId64
             " tables",
             percent, rows, expected, rate, left, headway->finished_tables, headway->tables);

    if (has_bar()) {
        draw_bar(percent, text);
    } else if (now >= progress->next_line_ms) {
        if (headway->is_comparison)
            log_message(VERIFY_PROGRESS, text);
        else
            log_message(LOAD_PROGRESS, text);
        progress->next_line_ms = now + LINE_INTERVAL_MS;
    }
}

void progress_erase(const Progress *progress)
{
    fputs(progress->is_under_way && has_bar() ? "\r\033[K" : "", stderr);
}

void progress_update(Progress *progress, const Group *extract, bool running)
{
    json_t *status = status_read(extract);
    const json_t *load = json_object_get(status, "load");
    if (running && text_equal(json_get_text(status, "state"), "loading")) {
        progress_show(progress, &(Headway){json_get_number(load, "rows"),
                                           json_get_number(load, "expected_rows"),
                                           json_get_number(load, "finished_tables"),
                                           json_get_number(load, "tables")});
    } else {
        progress_erase(progress);
        progress->is_under_way = false;
    }
    json_decref(status);
}
