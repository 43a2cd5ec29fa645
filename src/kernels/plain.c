/* One lane and no compiler extension: the reference for the other builds, and all that MSVC gets. */
#define LANES 1
#define NAME "plain"
#define TABLE lrc_plain
#include "table.h"
