/* The parts of the report. Each writes its own markup. */
#ifndef TOOLS_COMMAND_REPORT_SECTIONS_H
#define TOOLS_COMMAND_REPORT_SECTIONS_H

#include "tools/command/training/diagnosis.h"
#include "tools/command/training/search.h"

/* The samples that the model is evaluated on, and its predictions for them. */
typedef struct evaluation {
    const model *model;
    const char *name; /* "test", "validation" or "training" */
    split part;
    const prediction *predictions;
} evaluation;

void put_curves(FILE *page, const journal *j, const recipe *r);

/* These four write nothing if they have nothing to show. */
void put_diagnosis(FILE *page, const diagnosis *d);
void put_ranking(FILE *page, const search *s);
void put_layers(FILE *page, const monitor *w);
void put_histograms(FILE *page, const monitor *w);

void put_graph(FILE *report, const model *m, split train);
void put_scatter(FILE *page, const evaluation *e);
bool put_confusion(FILE *page, const evaluation *e);
void put_mistakes(FILE *page, const evaluation *e);
bool put_templates(FILE *page, const model *m);

#endif
