/* `lorenz` through wengert.hpp, as a template that would also serve double. With "literals", its
 * two constants are plain doubles, and so are recorded again at each use. */
#include <array>
#include <cstdio>
#include <cstdlib>
#include <wengert.hpp>

#include "tools/command/support/stopwatch.h"

namespace {

constexpr int states = 40, steps = 2500;

template <class T, class Constant>
T loss_of(std::array<T, states> x, Constant forcing, Constant dt) {
    std::array<T, states> slope;
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < states; i++)
            slope[i] = (x[(i + 1) % states] - x[(i + states - 2) % states]) *
                           x[(i + states - 1) % states] -
                       x[i] + forcing;
        for (int i = 0; i < states; i++)
            x[i] += dt * slope[i];
    }
    T sum = 0.0;
    for (const T &each : x)
        sum += each * each;
    return sum;
}

struct job {
    bool has_literals;
    wgt::tape tape;
    double loss = 0, gradient[states] = {};
};

bool run(void *user) {
    job &j = *static_cast<job *>(user);
    std::array<wgt::var, states> start;
    j.tape.reset();
    for (int i = 0; i < states; i++)
        start[i] = j.tape.variable(8 + std::sin(i));
    const wgt::var loss = j.has_literals
                              ? loss_of(start, 8.0, 0.001)
                              : loss_of(start, j.tape.constant(8), j.tape.constant(0.001));
    loss.backward();
    j.loss = loss.item();
    for (int i = 0; i < states; i++)
        j.gradient[i] = start[i].grad().item();
    return true;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    job j{std::strcmp(argv[1], "literals") == 0, wgt::tape()};
    const double microseconds = microseconds_per_call(run, &j, std::strtod(argv[2], nullptr));
    std::printf("loss %.17g\ngradient %.17g\nlorenz %.3f\n", j.loss, j.gradient[0], microseconds);
}
