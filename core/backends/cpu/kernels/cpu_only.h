/* The kernels that an export does not copy, and their attributes. */
#ifndef CORE_BACKENDS_CPU_KERNELS_CPU_ONLY_H
#define CORE_BACKENDS_CPU_KERNELS_CPU_ONLY_H

#include "core/backends/cpu/kernels/call.h"

/* The attribute is the opcode, as a uint8_t. */
void wgi_elementwise_setup(const wgi_call *call, wgi_setup *setup);
wgt_status wgi_elementwise_kernel(const wgi_call *call);

/* Converts its first input to the result's type and layout. */
#define wgi_copy_setup wgi_elementwise_setup
wgt_status wgi_copy_kernel(const wgi_call *call);

/* Copies the wgi_tensor that its attribute starts with. Only the eager tape can use it. */
#define wgi_stored_setup wgi_elementwise_setup
wgt_status wgi_stored_kernel(const wgi_call *call);

void wgi_matmul_setup(const wgi_call *call, wgi_setup *setup);
wgt_status wgi_matmul_kernel(const wgi_call *call);
bool wgi_matmul_swaps(const wgi_tensor *a, const wgi_tensor *b);

/* The CPU's own versions of portable kernels. */
#define PORTABLE(name)
#define CPU_ONLY(name)
#define TUNED(name)                                                                                \
    void wgi_tuned_##name##_setup(const wgi_call *call, wgi_setup *setup);                         \
    wgt_status wgi_tuned_##name##_kernel(const wgi_call *call);
#include "core/program/kernels.def"

/* For their attributes, see indexing.h. */
void wgi_gather_setup(const wgi_call *call, wgi_setup *setup);
wgt_status wgi_gather_kernel(const wgi_call *call);
wgt_status wgi_list_picks(const wgi_call *call); /* a gather that writes only its checked indices */
void wgi_assemble_setup(const wgi_call *call, wgi_setup *setup);
wgt_status wgi_assemble_kernel(const wgi_call *call);
void wgi_concat_setup(const wgi_call *call, wgi_setup *setup);
wgt_status wgi_concat_kernel(const wgi_call *call);

/* Checks that fail the run. Their result is one byte that nothing reads. The attribute of `branch`
 * is the condition's value when it was recorded, as a bool. That of `finite` is its input's name,
 * for the error message. */
#define wgi_branch_setup wgi_no_setup
wgt_status wgi_branch_kernel(const wgi_call *call);
#define wgi_finite_setup wgi_no_setup
wgt_status wgi_finite_kernel(const wgi_call *call);

/* Their errors, which the guards in scalar code share. */
wgt_status wgi_refuse_branch(bool recorded, wgi_error *error);
wgt_status wgi_refuse_nonfinite(const char *what, size_t element, double number, wgi_error *error);

enum { WGI_CUSTOM_NAME_SIZE = 64 };
typedef struct wgi_custom_attr {
    wgt_custom_op callbacks;
    size_t is_backward, which; /* a raw backward gives the gradient of input `which` */
    char name[WGI_CUSTOM_NAME_SIZE];
} wgi_custom_attr;
void wgi_custom_setup(const wgi_call *call, wgi_setup *setup);
wgt_status wgi_custom_kernel(const wgi_call *call);

#endif
