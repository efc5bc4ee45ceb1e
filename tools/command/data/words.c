#include "tools/command/data/words.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wctype.h>

#include "core/base/utf8.h"
#include "tools/command/support/errors.h"

#ifndef UNICODE_LOCALE
#define UNICODE_LOCALE "C.UTF-8"
#endif

/* Knows the case of letters beyond ASCII. It is opened before the first such letter joins a set. */
static locale_t unicode;

static bool open_locale_for(const char *word) {
    while (!unicode && *word && (unsigned char)*word < 0x80)
        word++;
    if (unicode || !*word)
        return true;
    unicode = newlocale(LC_CTYPE_MASK, UNICODE_LOCALE, (locale_t)0);
    return unicode ||
           fail("words beyond ASCII need the locale " UNICODE_LOCALE ", which is not installed, or "
                "memory has run out");
}

/* Reads one character in lower case, whatever the user's locale, and a full-width one as ASCII. A
 * byte that is not UTF-8 stands for itself. */
static uint32_t next_in_lower_case(const char **text) {
    const wgi_utf8_character c = wgi_utf8_decode(*text);
    uint32_t code = c.length ? c.code : (unsigned char)**text;
    *text += c.length ? c.length : 1;
    code -= code >= 0xff01 && code <= 0xff5e ? 0xfee0 : 0;
    if (code < 0x80)
        return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
    return unicode ? (uint32_t)towlower_l((wint_t)code, unicode) : code;
}

/* The one character for a Latin letter and a combining accent, which macOS stores apart; or 0. */
static uint32_t composed(uint32_t letter, uint32_t accent) {
    static const struct {
        uint32_t accent;
        const char *plain, *accented; /* the second has two bytes to a letter */
    } pairs[] = {
        {0x300, "aeiou", "àèìòù"},
        {0x301, "aeiouyclnrsz", "áéíóúýćĺńŕśź"},
        {0x302, "aeioucghjswy", "âêîôûĉĝĥĵŝŵŷ"},
        {0x303, "anoiu", "ãñõĩũ"},
        {0x304, "aeiou", "āēīōū"},
        {0x306, "aegiou", "ăĕğĭŏŭ"},
        {0x307, "cegz", "ċėġż"},
        {0x308, "aeiouy", "äëïöüÿ"},
        {0x30a, "au", "åů"},
        {0x30b, "ou", "őű"},
        {0x30c, "cdelnrstz", "čďěľňřšťž"},
        {0x327, "cgklnrst", "çģķļņŗşţ"},
        {0x328, "aeiu", "ąęįų"},
    };
    for (size_t i = 0; accent >= 0x300 && letter < 0x80 && i < sizeof pairs / sizeof *pairs; i++) {
        const char *found = pairs[i].accent == accent ? strchr(pairs[i].plain, (int)letter) : NULL;
        if (found)
            return wgi_utf8_decode(pairs[i].accented + 2 * (found - pairs[i].plain)).code;
    }
    return 0;
}

/* Reads one letter with its accent, in lower case. Returns 0 at the end, or at a final full stop.
 */
static uint32_t next_letter(const char **text) {
    if (!**text || strcmp(*text, ".") == 0)
        return 0;
    const uint32_t letter = next_in_lower_case(text);
    const uint32_t accented = composed(letter, wgi_utf8_decode(*text).code);
    *text += accented ? 2 : 0;
    return accented ? accented : letter;
}

/* In a code of one or two letters the case has a meaning, as in the genotypes AA, Aa and aa. "No"
 * and "ID" are ordinary words. */
static bool is_code(const char *word) {
    return strlen(word) <= 2 && strcasecmp(word, "no") != 0 && strcasecmp(word, "id") != 0;
}

int compare_words(const char *a, const char *b) {
    const char *first = a, *second = b;
    uint32_t x, y;
    do
        x = next_letter(&first), y = next_letter(&second);
    while (x == y && x != 0);
    if (x != y)
        return x < y ? -1 : 1;
    return is_code(a) && is_code(b) ? strcmp(a, b) : 0;
}

/* The slot that holds the word, or else the empty one where it belongs. */
static uint32_t *slot_of(const word_set *set, const char *word) {
    uint64_t hash = 0;
    const char *at = word;
    for (uint32_t letter; (letter = next_letter(&at)) != 0;)
        hash = (hash + letter) * 0x9e3779b97f4a7c15U;
    size_t i = (size_t)(wgt_random_bits(hash, 0, 0) % set->capacity);
    while (set->slots[i] && compare_words(set->list.names[set->slots[i] - 1], word) != 0)
        i = (i + 1) % set->capacity;
    return &set->slots[i];
}

int64_t find_word(const word_set *set, const char *word) {
    return set->capacity ? (int64_t)*slot_of(set, word) - 1 : -1;
}

static bool grow(word_set *set) {
    const size_t capacity = 2 * set->capacity + 8;
    uint32_t *slots = allocate(capacity, sizeof *slots);
    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots, set->capacity = capacity;
    for (int64_t i = 0; i < set->list.count; i++)
        *slot_of(set, set->list.names[i]) = (uint32_t)i + 1;
    return true;
}

int64_t add_word(word_set *set, const char *word) {
    if (!open_locale_for(word) || (2 * (size_t)set->list.count >= set->capacity && !grow(set)))
        return -1;
    uint32_t *slot = slot_of(set, word);
    if (!*slot && add_class_name(&set->list, word, strlen(word)))
        *slot = (uint32_t)set->list.count;
    return (int64_t)*slot - 1;
}

void words_free(word_set *set) {
    class_names_free(&set->list);
    free(set->slots);
}

static bool is_space(uint32_t code) {
    return code <= ' ' || code == 0x7f || code == 0xa0 || (code >= 0x2000 && code <= 0x200a) ||
           code == 0x202f || code == 0x3000;
}

static bool is_invisible(uint32_t code) {
    return code == 0x200b || code == 0x200e || code == 0x200f || code == 0xfeff;
}

void tidy_word(char *word) {
    char *end = word;
    bool is_after_space = false;
    for (const char *at = word; *at;) {
        const wgi_utf8_character c = wgi_utf8_decode(at);
        const size_t length = c.length ? c.length : 1;
        if (c.length && is_space(c.code)) {
            is_after_space = end > word;
        } else if (!is_invisible(c.code)) {
            if (is_after_space)
                *end++ = ' ';
            end = (char *)memmove(end, at, length) + length;
            is_after_space = false;
        }
        at += length;
    }
    *end = '\0';
}
