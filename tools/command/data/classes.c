#include "tools/command/data/classes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/utf8.h"
#include "tools/command/support/errors.h"

bool add_class_name(class_names *classes, const char *text, size_t length) {
    const size_t count = (size_t)classes->count;
    const bool is_full = (count & (count - 1)) == 0; /* the room doubles at each power of two */
    char **names = is_full
                       ? (char **)realloc((void *)classes->names, (2 * count + 1) * sizeof *names)
                       : classes->names;
    if (!names)
        return fail("out of memory");
    classes->names = names;
    char *name = allocate(length + 1, 1);
    if (name)
        names[classes->count++] = memcpy(name, text, length);
    return name != NULL;
}

bool add_class_names(class_names *classes, const char *lines, const char *origin) {
    if (!wgi_is_utf8(lines))
        return fail("%s: the class names are not UTF-8 text; save them as that", origin);
    lines += strncmp(lines, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    while (*(lines += strspn(lines, " \t\r\n"))) {
        size_t length = strcspn(lines, "\r\n");
        while (strchr(" \t", lines[length - 1]))
            length--;
        if (classes->count == MAX_CLASSES)
            return fail("%s names more than %d classes", origin, MAX_CLASSES);
        if (!add_class_name(classes, lines, length))
            return false;
        lines += length;
    }
    return true;
}

numeral numeral_of(double number) {
    numeral result;
    snprintf(result.text, sizeof result.text, "%.17g", number + 0.0); /* -0 is 0 */
    return result;
}

bool number_classes(class_names *classes, int64_t count) {
    while (classes->count < count) {
        numeral name = numeral_of((double)classes->count);
        if (!add_class_name(classes, name.text, strlen(name.text)))
            return false;
    }
    return true;
}

bool are_numbered(const class_names *classes) {
    for (int64_t i = 0; i < classes->count; i++)
        if (strcmp(classes->names[i], numeral_of((double)i).text) != 0)
            return false;
    return true;
}

char *join_class_names(const class_names *classes) {
    size_t size = 1;
    for (int64_t i = 0; i < classes->count; i++)
        size += strlen(classes->names[i]) + 1;
    char *lines = allocate(size, 1), *end = lines;
    for (int64_t i = 0; lines && i < classes->count; i++)
        end = stpcpy(stpcpy(end, i ? "\n" : ""), classes->names[i]);
    return lines;
}

int widest_class_name(const class_names *classes) {
    size_t widest = 0;
    for (int64_t i = 0; i < classes->count; i++)
        if (strlen(classes->names[i]) > widest)
            widest = strlen(classes->names[i]);
    return widest < 40 ? (int)widest : 40;
}

void class_names_free(class_names *classes) {
    for (int64_t i = 0; i < classes->count; i++)
        free(classes->names[i]);
    free((void *)classes->names);
}
