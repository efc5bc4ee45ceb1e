#include "tests/support/fence.h"

#ifdef _WIN32
#include <windows.h>
#define page_size() ((size_t)4096)
#define map(size) VirtualAlloc(NULL, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE)
#define forbid(memory, size) !VirtualProtect(memory, size, PAGE_NOACCESS, &(DWORD){0})
#define munmap(memory, size) VirtualFree(memory, 0, MEM_RELEASE)
#else
#include <sys/mman.h>
#include <unistd.h>
#define page_size() ((size_t)sysconf(_SC_PAGESIZE))
#define map(size) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
#define forbid(memory, size) mprotect(memory, size, PROT_NONE)
#endif

void free_fence(fence *at) {
    if (at->memory)
        munmap(at->memory, at->size + page_size());
    *at = (fence){0};
}

static void make_room(fence *at, size_t bytes) {
    if (at->memory && bytes <= at->size)
        return;
    free_fence(at);
    size_t page = page_size(), size = (bytes / page + 1) * page;
    char *memory = map(size + page);
    assert_int_equal(forbid(memory + size, page), 0);
    *at = (fence){memory, size, NULL};
}

wgt_var fenced_copy(fence *at, wgt_var x) {
    wgt_type type = wgt_type_of(x);
    size_t bytes = wgt_size(x) * (type == WGT_FLOAT32 ? sizeof(float) : sizeof(double));
    make_room(at, bytes);
    at->data = at->memory + at->size - bytes;
    wgt_position mark = wgt_mark(x.tape); /* a plan would object to a reading that stayed */
    assert_int_equal(wgt_read(wgt_copy(x), type, at->data, wgt_size(x)), WGT_OK);
    wgt_rewind(x.tape, mark);
    return wgt_tensor(x.tape, type, wgt_shape_of(x), at->data, WGT_VARIABLE | WGT_BORROW);
}
