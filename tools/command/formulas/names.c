#include "tools/command/formulas/names.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"

size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

static int compare(const void *left, const void *right) {
    const named_value *a = left, *b = right;
    return a->length != b->length ? (a->length < b->length ? -1 : 1)
                                  : memcmp(a->name, b->name, a->length);
}

named_value *find_name(const names *all, const char *name, size_t length) {
    named_value *const *found = tfind(&(named_value){name, .length = length}, &all->tree, compare);
    return found ? *found : NULL;
}

named_value *add_name(names *all, const char *name, size_t length, wgt_var value) {
    named_value *added = allocate(1, sizeof *added + length + 1);
    if (!added)
        return NULL;
    const char *copy = memcpy(added + 1, name, length);
    *added = (named_value){copy, length, .value = wgt_named(value, copy)};
    if (tsearch(added, &all->tree, compare))
        return added;
    free(added);
    fail("out of memory");
    return NULL;
}

void names_free(names *all) {
    while (all->tree) {
        named_value *root = *(named_value **)all->tree;
        tdelete(root, &all->tree, compare);
        free(root);
    }
}
