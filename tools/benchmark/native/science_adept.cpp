// The loops of science/loops.c, and `lorenz`, in Adept. Each is recorded and swept at every call.
#define ADEPT_STACK_THREAD_UNSAFE // spares each op a thread-local lookup
#define ADEPT_NO_DIMENSION_CHECKING
#include <adept.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "tools/benchmark/science/dormand_prince.h"
#include "tools/command/support/stopwatch.h"

namespace {

using adept::adouble;

struct Problem {
    adept::Stack stack;
    std::vector<double> parameters, data, gradient;
    double loss = 0;

    // Adds f and its gradient with respect to `count` parameters. A short tape stays in the cache,
    // so a problem that is a sum of independent terms records each on its own.
    template <class Function> void add_term(size_t first, size_t count, Function f) {
        static std::vector<adouble> p(count);
        for (size_t i = 0; i < count; i++)
            p[i].set_value(parameters[first + i]);
        stack.new_recording();
        adouble y = f(p.data());
        y.set_gradient(1.0);
        stack.compute_adjoint();
        loss += y.value();
        for (size_t i = 0; i < count; i++)
            gradient[first + i] += p[i].get_gradient();
    }
};

void lorenz(Problem &job) {
    job.add_term(0, 40, [](const adouble *start) {
        adouble x[40], slope[40], squares = 0;
        std::copy(start, start + 40, x);
        for (int step = 0; step < 2500; step++) {
            for (int i = 0; i < 40; i++)
                slope[i] = (x[(i + 1) % 40] - x[(i + 38) % 40]) * x[(i + 39) % 40] - x[i] + 8.0;
            for (int i = 0; i < 40; i++)
                x[i] += 0.001 * slope[i];
        }
        for (const adouble &each : x)
            squares += each * each;
        return squares;
    });
}

void scalar_lstm(Problem &job) {
    constexpr int width = 14, layers = 4, letters = 4096;
    job.add_term(0, job.parameters.size(), [&](const adouble *p) {
        adouble h[layers][width], c[layers][width], x, scores[width], sum, total = 0;
        const adouble *extra = p + layers * 8 * width;
        for (int i = 0; i < layers * width; i++)
            h[i / width][i % width] = 0, c[i / width][i % width] = 0;
        for (int t = 0; t < letters; t++) {
            sum = 2;
            for (int i = 0; i < width; i++) {
                x = job.data[t * width + i] * extra[i];
                for (int l = 0; l < layers; l++) {
                    const adouble *w = p + l * 8 * width + i;
                    c[l][i] = c[l][i] / (1.0 + exp(-(x * w[0] + w[4 * width]))) +
                              tanh(h[l][i] * w[3 * width] + w[7 * width]) /
                                  (1.0 + exp(-(h[l][i] * w[width] + w[5 * width])));
                    x = h[l][i] = tanh(c[l][i]) / (1.0 + exp(-(x * w[2 * width] + w[6 * width])));
                }
                scores[i] = x * extra[width + i] + extra[2 * width + i];
                sum += exp(scores[i]);
            }
            sum = log(sum);
            for (int i = 0; i < width; i++)
                total += job.data[(t + 1) * width + i] * (sum - scores[i]);
        }
        return adouble(total / double(letters * width));
    });
}

constexpr int paths = 100000, dates = 50;

void heston(Problem &job) {
    for (const double *z = job.data.data(); z < job.data.data() + job.data.size(); z += 2 * dates)
        job.add_term(0, 7, [&](const adouble *p) {
            adouble price = log(p[0]), variance = p[1], other = sqrt(1.0 - p[6] * p[6]), v, spread;
            for (int t = 0; t < dates; t++) {
                v = variance > 1e-8 ? variance : adouble(1e-8);
                spread = sqrt(v * (1. / dates));
                price += (p[2] - 0.5 * v) * (1. / dates) + spread * z[t];
                variance += p[3] * (p[4] - v) * (1. / dates) +
                            p[5] * spread * (p[6] * z[t] + other * z[dates + t]);
            }
            return adouble(exp(-p[2]) * max(exp(price) - 100.0, 0.0) * (1. / paths));
        });
}

// Returns the error over the tolerance.
double try_a_step(const adouble *p, const adouble *state, double h, adouble *u) {
    static adouble slopes[STAGES][2];
    double errors[2] = {0, 0};
#pragma GCC unroll 7
    for (int i = 0; i < STAGES; i++) {
        for (int k = 0; k < 2; k++) {
            const double *a = tableau[i];
            const auto s = [&](int j) -> const adouble & { return slopes[j][k]; };
            switch (i) { // one statement for each, which is what Adept is fast at
            case 0:
                u[k] = state[k];
                break;
            case 1:
                u[k] = state[k] + h * (a[0] * s(0));
                break;
            case 2:
                u[k] = state[k] + h * (a[0] * s(0) + a[1] * s(1));
                break;
            case 3:
                u[k] = state[k] + h * (a[0] * s(0) + a[1] * s(1) + a[2] * s(2));
                break;
            case 4:
                u[k] = state[k] + h * (a[0] * s(0) + a[1] * s(1) + a[2] * s(2) + a[3] * s(3));
                break;
            case 5:
                u[k] = state[k] +
                       h * (a[0] * s(0) + a[1] * s(1) + a[2] * s(2) + a[3] * s(3) + a[4] * s(4));
                break;
            default:
                u[k] = state[k] +
                       h * (a[0] * s(0) + a[2] * s(2) + a[3] * s(3) + a[4] * s(4) + a[5] * s(5));
            }
        }
        slopes[i][0] = u[0] * (p[0] - p[1] * u[1]);
        slopes[i][1] = u[1] * (p[3] * u[0] - p[2]);
        for (int k = 0; k < 2; k++)
            errors[k] += error_weights[i] * slopes[i][k].value();
    }
    return h * std::max(std::abs(errors[0]), std::abs(errors[1])) / tolerance;
}

void adaptive(Problem &job) {
    for (size_t first = 0; first < job.parameters.size(); first += 4)
        job.add_term(first, 4, [](const adouble *p) {
            adouble state[2] = {1, 1}, u[2];
            for (double time = 0, h = first_step; time <= end_time - 1e-12;) {
                h = std::min(h, end_time - time);
                const double error = try_a_step(p, state, h, u);
                if (error <= 1)
                    state[0] = u[0], state[1] = u[1], time += h;
                h *= std::clamp(0.9 * std::pow(error, -0.2), 0.2, 5.0);
            }
            return adouble(state[0] + state[1]);
        });
}

void biquad(Problem &job) {
    job.add_term(0, 5, [&](const adouble *p) {
        const size_t samples = job.data.size() / 2;
        adouble first = 0, second = 0, y, total = 0;
        for (size_t t = 0; t < samples; t++) {
            const double x = job.data[t], target = job.data[samples + t];
            y = p[0] * x + first;
            first = p[1] * x + second - p[3] * y;
            second = p[2] * x - p[4] * y;
            total += (y - target) * (y - target);
        }
        return adouble(total / double(samples));
    });
}

void read_dump(Problem &job, const char *path, bool by_paths) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<double> all(size_t(file.tellg()) / sizeof(double));
    file.seekg(0).read(reinterpret_cast<char *>(all.data()),
                       std::streamsize(all.size() * sizeof(double)));
    const auto data = all.begin() + 1 + long(all.at(0));
    job.parameters.assign(all.begin() + 1, data);
    job.data.assign(data, all.end());
    for (size_t i = 0; by_paths && i < job.data.size(); i++)
        job.data[i % paths * 2 * dates + i / paths] = data[long(i)];
}

void (*chosen)(Problem &);

bool run(void *user) {
    Problem &job = *static_cast<Problem *>(user);
    job.loss = 0;
    job.gradient.assign(job.parameters.size(), 0);
    chosen(job);
    return true;
}

} // namespace

int main(int argc, char **argv) {
    std::map<std::string, void (*)(Problem &)> problems = {{"lorenz", lorenz},
                                                           {"scalar-lstm", scalar_lstm},
                                                           {"heston", heston},
                                                           {"adaptive", adaptive},
                                                           {"biquad", biquad}};
    chosen = argc > 2 ? problems[argv[1]] : nullptr;
    if (!chosen || argc != (chosen == lorenz ? 3 : 4)) {
        fputs("Usage: science_adept lorenz SECONDS, or science_adept NAME DUMP SECONDS\n", stderr);
        return EXIT_FAILURE;
    }
    Problem &job = *new Problem; // its stack must outlive the static adoubles
    for (int i = 0; chosen == lorenz && i < 40; i++)
        job.parameters.push_back(8 + std::sin(i));
    if (chosen != lorenz)
        read_dump(job, argv[2], chosen == heston);
    const double microseconds = microseconds_per_call(run, &job, atof(argv[argc - 1]));
    double sum = 0;
    for (size_t i = 0; i < (chosen == lorenz ? 1 : job.gradient.size()); i++)
        sum += job.gradient[i] * std::cos(double(i));
    printf("loss %.17g\ngradient %.17g\nmicroseconds %.3f\n", job.loss, sum, microseconds);
    return EXIT_SUCCESS;
}
