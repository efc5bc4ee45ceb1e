/* The table of kernels, made from kernels.def. */
#include "core/backends/cpu/registry.h"

#include "core/backends/cpu/kernels/attend.h"
#include "core/backends/cpu/kernels/bounded.h"
#include "core/backends/cpu/kernels/convolve.h"
#include "core/backends/cpu/kernels/correlate.h"
#include "core/backends/cpu/kernels/cpu_only.h"
#include "core/backends/cpu/kernels/cumulative.h"
#include "core/backends/cpu/kernels/labels.h"
#include "core/backends/cpu/kernels/lu.h"
#include "core/backends/cpu/kernels/mark_absent.h"
#include "core/backends/cpu/kernels/moments.h"
#include "core/backends/cpu/kernels/orthogonal.h"
#include "core/backends/cpu/kernels/pool.h"
#include "core/backends/cpu/kernels/product.h"
#include "core/backends/cpu/kernels/random.h"
#include "core/backends/cpu/kernels/reduce.h"
#include "core/backends/cpu/kernels/scatter.h"
#include "core/backends/cpu/kernels/softmax.h"
#include "core/backends/cpu/kernels/sort.h"
#include "core/backends/cpu/kernels/triangular.h"

const wgi_kernel_entry wgi_kernel_table[WGI_KERNEL_COUNT] = {
#define PORTABLE(name)                                                                             \
    [WGI_KERNEL_##name] = {wgi_##name##_setup, wgi_##name##_kernel, wgi_##name##_setup},
#define TUNED(name)                                                                                \
    [WGI_KERNEL_##name] = {wgi_tuned_##name##_setup, wgi_tuned_##name##_kernel, wgi_##name##_setup},
#define CPU_ONLY PORTABLE
#include "core/program/kernels.def"
};
