#include "tools/command/data/spellings.h"

#include <string.h>

void add_spelling(spellings *s, const char *given, const char *known) {
    if (s->has_more || strcmp(given, known) == 0)
        return;
    for (size_t i = 0; i < s->count; i++)
        if (strncmp(s->pairs[i].given, given, SPELLING_BYTES) == 0)
            return;
    s->has_more = s->count == NAMED_SPELLINGS;
    if (s->has_more)
        return;
    snprintf(s->pairs[s->count].given, sizeof s->pairs->given, "%s", given);
    snprintf(s->pairs[s->count].known, sizeof s->pairs->known, "%s", known);
    s->count++;
}

bool note_spellings(const spellings *s, bytes *notes) {
    for (size_t i = 0; i < s->count; i++)
        if (!append_text(notes, "%s '%s' as '%s'", i ? "," : "Other spellings are read alike:",
                         s->pairs[i].given, s->pairs[i].known))
            return false;
    return s->count == 0 || append_text(notes, "%s.\n", s->has_more ? ", and more" : "");
}
