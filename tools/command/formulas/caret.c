#include "tools/command/formulas/caret.h"

#include <ctype.h>

#include "tools/command/support/text.h"

enum { SHOWN_AROUND = 60 }; /* bytes on each side */

void point_at(const char *text, const char *at) {
    bool cut = at - text > SHOWN_AROUND;
    const char *start = cut ? at - SHOWN_AROUND : text;
    char shown[2 * SHOWN_AROUND + 4] = {0};
    size_t length = 0;
    for (const char *c = start; *c && length + 1 < sizeof shown; c++) {
        const bool starts_character = (*c & 0xc0) != 0x80; /* in UTF-8 */
        if (c - at >= SHOWN_AROUND && starts_character)
            break;
        shown[length++] = isspace((unsigned char)*c) ? ' ' : *c;
    }
    const int margin = fprintf(stderr, "  %s", cut ? "..." : "");
    put_padded(stderr, shown, 0);
    fprintf(stderr, "%s\n%*s^\n", start[length] ? "..." : "", margin + (int)(at - start), "");
}
