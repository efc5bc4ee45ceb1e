#include "tools/command/support/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/command/support/stopwatch.h"

#define ERASE_LINE "\r\033[K"

static struct {
    bool on_terminal, visible;
    int64_t first_step, total_steps;
    double started, drawn;
} bar;

void progress_start(int64_t steps_done, int64_t total_steps) {
    bar.first_step = steps_done;
    bar.on_terminal = isatty(STDERR_FILENO);
    bar.total_steps = total_steps;
    bar.started = stopwatch_now();
}

void progress_show(int64_t steps_done) {
    if (!bar.on_terminal)
        return;
    double now = stopwatch_now();
    if (bar.visible && now - bar.drawn < 0.1)
        return;

    static const char full[] = "##############################";
    const int width = sizeof full - 1;
    double share = (double)steps_done / (double)bar.total_steps;
    double rate = (double)(steps_done - bar.first_step) / (now - bar.started);
    long left = (long)((double)(bar.total_steps - steps_done) / rate + 0.5);
    fprintf(stderr, ERASE_LINE "[%-*.*s] %3d%%  %.0f steps/s  %ld:%02ld left", width,
            (int)(share * width), full, (int)(share * 100), rate, left / 60, left % 60);
    bar.visible = true;
    bar.drawn = now;
}

void progress_hide(void) {
    if (bar.visible)
        fputs(ERASE_LINE, stderr);
    bar.visible = false;
}
