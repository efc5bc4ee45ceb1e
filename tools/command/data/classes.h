/* The names of the classes. */
#ifndef TOOLS_COMMAND_DATA_CLASSES_H
#define TOOLS_COMMAND_DATA_CLASSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_CLASSES = 65536 };

/* Starts as zeros. */
typedef struct class_names {
    int64_t count;
    char **names;
    bool are_values; /* each class is named by the number that labels it, as 2019 or -1 */
} class_names;

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool add_class_name(class_names *classes, const char *text, size_t length);

/* Adds a name for each line that is not blank, without the spaces around it. `origin` is the file,
 * for messages. */
bool add_class_names(class_names *classes, const char *lines, const char *origin);

/* A number as text, such as the name of a class that has no other. */
typedef struct numeral {
    char text[32];
} numeral;

numeral numeral_of(double number);

/* Names further classes by their numbers, until there are `count`. */
bool number_classes(class_names *classes, int64_t count);

/* Whether each class is named by its own number, as when there was no file of names. */
bool are_numbered(const class_names *classes);

/* The names, one to a line, which the caller frees; or NULL. */
char *join_class_names(const class_names *classes);

/* The width of a column of the names. */
int widest_class_name(const class_names *classes);

void class_names_free(class_names *classes);

#endif
