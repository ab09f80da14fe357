/* One line on stderr that is redrawn in place, and only on a terminal. */
#ifndef HAUL_CLI_PROGRESS_BAR_H
#define HAUL_CLI_PROGRESS_BAR_H

#include <stdint.h>

enum { PROGRESS_BAR_INTERVAL_MS = 50 };

/* Draws the bar, unless it was drawn within the last interval. */
void progress_bar_show(double fraction, uint64_t bytes_done, uint64_t bytes);

/* Makes room for other output. The next progress_bar_show draws the bar again. */
void progress_bar_clear(void);

#endif
