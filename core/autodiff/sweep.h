/* The backward sweep, which serves wgt_backward and wgt_gradients alike. */
#ifndef CORE_AUTODIFF_SWEEP_H
#define CORE_AUTODIFF_SWEEP_H

#include "core/autodiff/accumulate.h"

/* Propagates the adjoints back, from node `end` - 1 on. */
void wgi_sweep_back(wgi_sweep *sweep);

/* Adds upstream times local gradient to the adjoint of each of the node's inputs. */
void wgi_pass_to_inputs(wgi_sweep *sweep, uint32_t index, wgt_var upstream);

/* Works out the gradients of the twins that the last eager sweep merged, or fails the tape. */
bool wgi_separate_twins(wgt_tape *tape);

/* The gradient that one edge passes back, or WGI_NONE. The tape may not be rewound meanwhile. */
wgt_var wgi_pass_edge(wgi_node_info *info, size_t which, wgt_var upstream);

/* Checks that y is a float and that `upstream` has its type and shape, or fails the tape. An
 * upstream of WGI_NONE means 1, and then y must have a single element. */
bool wgi_check_root(const char *call, wgt_var y, wgt_var upstream);

/* The derivatives to record: out[i] = the sum over k < roots of upstreams[k] . dys[k]/dxs[i]. Every
 * handle has passed wgi_check_operands. In the upstreams and the results, -0 means absent. */
typedef struct wgi_derivatives {
    const wgt_var *ys, *upstreams;
    size_t roots;
    const wgt_var *xs;
    size_t count;
    /* Values that get no gradient here, but must not be treated as constants. wgt_jvp lists its xs,
     * since its second sweep differentiates with respect to another value. */
    const wgt_var *moving;
    size_t moving_count;
    bool before_pole; /* as in wgi_node_info, for every rule */
} wgi_derivatives;
void wgi_record_gradients(const wgi_derivatives *wanted, wgt_var *out);

/* Applies wgi_for_caller to each derivative and flags it WGI_TRAINS. After an error, all become
 * failed values. */
void wgi_all_for_caller(wgt_var *derivatives, size_t count);

/* Checks the arguments that the calls like wgt_gradients share, and fills `out`, if it is given,
 * with failed values. */
bool wgi_check_derivative(const char *call, wgt_var *y, const wgt_var *xs, size_t count,
                          wgt_var *out);

#endif
