#include "progress_bar.h"

#include "output.h"
#include "system.h"

static const char full_bar[] = "########################";
enum { BAR_WIDTH = sizeof full_bar - 1, LINE_WIDTH = 60 };

static bool visible;
static int64_t drawn_at_ms;

void progress_bar_show(double fraction, uint64_t bytes_done, uint64_t bytes) {
    int64_t now = steady_time() / MILLISECOND;
    if ((visible && now - drawn_at_ms < PROGRESS_BAR_INTERVAL_MS) || !is_terminal(stderr))
        return;
    size_text done, total;
    char line[2 * LINE_WIDTH];
    snprintf(line, sizeof line, "[%-*.*s] %3d%%  %s of %s", BAR_WIDTH, (int)(fraction * BAR_WIDTH), full_bar,
             (int)(fraction * 100), readable_size(bytes_done, &done), readable_size(bytes, &total));
    /* Padding in place of an escape sequence works on any terminal. */
    fprintf(stderr, "\r%-*s", LINE_WIDTH, line);
    fflush(stderr);
    visible = true;
    drawn_at_ms = now;
}

/* With no bar it writes nothing, so the threads of a command that has none may all speak. */
void progress_bar_clear(void) {
    if (!visible)
        return;
    fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
    fflush(stderr);
    visible = false;
}
