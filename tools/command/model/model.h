/* A classifier or a regression: its recipe, its tensors, and the way from raw samples to scores. */
#ifndef TOOLS_COMMAND_MODEL_MODEL_H
#define TOOLS_COMMAND_MODEL_MODEL_H

#include "models/numbered.h"
#include "tools/command/data/classes.h"
#include "tools/command/data/columns.h"
#include "tools/command/data/layout.h"
#include "tools/command/data/statistics.h"
#include "tools/command/model/graph.h"
#include "tools/command/model/recipe.h"
#include "tools/command/model/scores.h"

/* Zero-initialize it, except for a recipe from the command line. */
typedef struct model {
    recipe recipe;
    class_names classes; /* a regression has one: the name of what it predicts */
    columns columns;     /* of the table that it was trained on, if any */
    wgt_shape sample;
    layout layout;  /* of the arrays that it was trained on */
    wgt_type type;  /* the narrowest type that holds those arrays */
    bool has_range; /* the next two are known, as statistics.h defines them */
    value_range range;
    double faint_peak;
    double white;    /* what a white pixel was in training; 0 if the samples were no pictures */
    bool is_float64; /* its weights are float64, as in a gradient check */
    wgt_store *store;
    wgt_file *saved; /* the file that it came from, if any */
    wgt_pool *pool;
    wgt_tape *tape;     /* for values that are read, drawn or probed */
    wgt_tape *deferred; /* for what is only compiled, which it records without computing */
    graph scoring;
} model;

/* Makes the empty store and the tapes. 0 threads is the library's default. Call model_close even
 * after a failure. */
bool model_open(model *m, int threads);
void model_close(model *m);

/* Gives `copy` tensors of its own, and shares all else with it, so it must not outlive `m`. Call
 * model_close_copy even after a failure. */
bool model_copy(model *copy, const model *m);
void model_close_copy(model *copy);

/* Overwrites the tensors of `to` with those of `from`, and adds those that it lacks. It resets the
 * tape. */
bool copy_tensors(wgt_tape *tape, wgt_store *from, wgt_store *to);

/* How to read data for the model. A table's columns are chosen if it has none. */
read_request reading_for(model *m);

/* The shape of a sample in the arrays that the model was trained on. */
wgt_shape stored_shape(const model *m);

/* Like tape_ok, for use after adding tensors to the model, which may run out of memory. */
bool model_has_room(const model *m);

/* Such as "net 3072-100-10". */
void print_net(FILE *stream, const model *m);

/* Such as "3072-100-10 relu net". */
void print_net_title(FILE *stream, const model *m);

/* The layers that have a weight matrix or filters: the hidden ones, from 0, and then the last. */
static inline size_t layer_count(const model *m) { return m->recipe.hidden.count + 1; }
layer_name name_of_layer(const model *m, size_t layer);
wgt_var weight_of_layer(const model *m, size_t layer);

/* The settings with which layers use the model's store, and make their first weights. */
wgt_nn model_layers(const model *m, bool training);

/* A graph that is replayed from plans, or under --eager recorded afresh for each run. */
graph model_graph(const model *m, recorder *record, void *user, size_t input_count);

/* Raw samples [count, features] -> scores [count, classes] on their tape, with no dropout. */
wgt_var model_scores(const model *m, wgt_var samples, bool training);

/* The same in training mode, with the dropout masks of `step`, an index of rank 0. Sets `hidden` to
 * each hidden layer's activations, before dropout. */
wgt_var model_training_scores(const model *m, wgt_var samples, wgt_var step, wgt_var *hidden);

/* A dry run: resets the tape and records the scores of two blank samples. In training mode, that
 * makes the layers add their weights to the store. */
bool model_rehearse(const model *m, bool training);

static inline wgt_type label_type(const model *m) {
    return is_regression(&m->recipe) ? WGT_FLOAT64 : WGT_INDEX;
}

/* The recipe's loss, without --reg. */
wgt_var model_loss(const model *m, wgt_var scores, wgt_var labels);

/* Scores the samples in evaluation mode, and gives them to `take` a batch at a time: with many
 * classes, all the scores would not fit in memory. `take` may use the model's tape. */
typedef bool batch_taker(void *user, const scored_batch *batch);
bool model_score(model *m, split part, batch_taker *take, void *user);

#endif
