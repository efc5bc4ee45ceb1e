/* The wengert command: picks a subcommand. */
#include <stdlib.h>
#include <string.h>

#include "tools/command/commands.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/flags.h"

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"gate", "follow the backward sweep through a sigmoid gate", gate_command},
    {"grad", "differentiate a formula", grad_command},
    {"view", "make a page on which to step through a program's trace", view_command},
    {"train", "train a classifier or a regression", train_command},
    {"check", "compare a net's gradients with finite differences", check_command},
    {"eval", "test a saved model", eval_command},
    {"predict", "apply a saved model to tables, arrays or pictures", predict_command},
    {"export", "write a saved model as C", export_command},
    {"bench", "time one step of a workload", bench_command},
    {0},
};

static void print_usage(FILE *stream) {
    fputs("Usage: wengert COMMAND [OPTIONS]\n"
          "       wengert --help | --version\n\n"
          "Automatic differentiation on a tape.\n\n"
          "Commands:\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        fprintf(stream, "  %-9s%s\n", command->name, command->summary);
    fputs("\n'wengert COMMAND --help' lists a command's options.\n", stream);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (asks_for_help(argv[1])) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("wengert %s\n", wgt_version());
        return EXIT_SUCCESS;
    }
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[1], command->name) == 0)
            return command->run(argc - 1, argv + 1);
    fail("unknown command '%s'; 'wengert --help' lists them", argv[1]);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    /* A log that goes to a pipe or a file is still to be seen as it grows. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    int status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS) {
        fail("cannot write all the results to standard output");
        return EXIT_FAILURE;
    }
    return status;
}
