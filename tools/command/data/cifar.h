/* The binary editions of CIFAR. */
#ifndef TOOLS_COMMAND_DATA_CIFAR_H
#define TOOLS_COMMAND_DATA_CIFAR_H

#include "tools/command/data/dataset.h"

enum { MOST_CIFAR_FILES = 6 };

typedef struct cifar_edition {
    int classes;
    size_t label_bytes; /* CIFAR-100 has a coarse and then a fine label, and the last is used */
    struct {
        const char *name;
        int part;
        size_t records; /* in the published file */
    } files[MOST_CIFAR_FILES + 1];
} cifar_edition;

extern const cifar_edition cifar10, cifar100;

role_reader role_of_cifar10, role_of_cifar100;

/* Appends the records of one file. */
bool read_cifar_file(images *part, const char *file, const cifar_edition *edition);

/* From the data set's source. */
bool read_cifar(dataset *data, const cifar_edition *edition, dataset_parts wanted);

#endif
