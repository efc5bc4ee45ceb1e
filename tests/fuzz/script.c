#include "tests/fuzz/script.h"

#include <float.h>

size_t next_below(script *s, size_t limit) { return s->at < s->end ? *s->at++ % limit : 0; }

int64_t next_whole(script *s) {
    /* clang-format off */
    static const int64_t wholes[] = {
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 33, 65, -1, -2, -3, -9,
        1 << 24, (1 << 24) + 1, INT32_MAX, INT32_MIN, INT64_C(1) << 32, INT64_C(1) << 53,
        INT64_C(1) << 62, INT64_MAX, INT64_MIN, INT64_MIN + 1};
    /* clang-format on */
    size_t choice = next_below(s, 256);
    return choice < 128 ? (int64_t)choice % 4 : wholes[choice % COUNT(wholes)];
}

double next_number(script *s) {
    static const double numbers[] = {0,      0.5,  1,    2,     0.1,     0.9,      -1,        -0.0,
                                     1e-300, 1e30, 1e19, -1e19, DBL_MAX, INFINITY, -INFINITY, NAN};
    return numbers[next_below(s, COUNT(numbers))];
}

wgt_type next_type(script *s) {
    size_t choice = next_below(s, 256);
    return (wgt_type)(choice < 192 ? choice % 2 : choice % 5);
}

/* A rank, or a count of axes. */
static int next_count(script *s) {
    size_t choice = next_below(s, 256);
    return choice < 192 ? (int)choice % 5 : (int)choice % (WGT_MAX_RANK + 4) - 2;
}

wgt_shape next_shape(script *s) {
    wgt_shape shape = {.rank = next_count(s)};
    for (int axis = 0; axis < shape.rank && axis < WGT_MAX_RANK; axis++)
        shape.size[axis] = next_whole(s);
    return shape;
}

static wgt_axes next_axes(script *s) {
    wgt_axes axes = {.count = next_count(s)};
    for (int i = 0; i < axes.count && i < WGT_MAX_RANK; i++)
        axes.axis[i] = (int)next_whole(s);
    axes.keep = next_below(s, 2);
    return axes;
}

const char *next_name(script *s) {
    static const char *const names[] = {"a", "b", "a.weight", "a.bias", "%s\"<*/\xff", "", NULL};
    return names[next_below(s, COUNT(names))];
}

void change_setting(script *s, op_setting *setting) {
    wgt_window *w = &setting->window;
    int64_t *const wholes[] = {setting->whole, setting->whole + 1, setting->whole + 2,
                               w->stride,      w->stride + 1,      w->padding,
                               w->padding + 1, w->dilation,        w->dilation + 1};
    for (size_t changes = next_below(s, 4); changes > 0; changes--) {
        size_t field = next_below(s, 5 + COUNT(wholes));
        if (field == 0)
            setting->type = next_type(s);
        else if (field == 1)
            setting->axes = next_axes(s);
        else if (field == 2)
            setting->axis = (int)next_whole(s);
        else if (field == 3)
            setting->shape = next_shape(s);
        else if (field == 4)
            setting->number = next_number(s);
        else
            *wholes[field - 5] = next_whole(s);
    }
}
