/* A set of users' words, such as categories or the names of columns, in the order that they came.
 * They are compared without a final full stop, and in lower case unless they are short codes. */
#ifndef TOOLS_COMMAND_DATA_WORDS_H
#define TOOLS_COMMAND_DATA_WORDS_H

#include "tools/command/data/classes.h"
#include "tools/command/support/bytes.h"

/* Starts as zeros. */
typedef struct word_set {
    class_names list;
    uint32_t *slots; /* a hash table of indices into the list, plus 1 */
    size_t capacity;
} word_set;

/* Like strcmp, in alphabetical order; 0 for two spellings of one word. */
int compare_words(const char *a, const char *b);

/* The word's index in the list, or -1. */
int64_t find_word(const word_set *set, const char *word);

/* Adds the word if it is new, and returns its index; -1 after an error. */
int64_t add_word(word_set *set, const char *word);

void words_free(word_set *set);

/* Makes each run of spaces and control characters one space, and drops those at the ends and all
 * invisible characters. */
void tidy_word(char *word);

#endif
