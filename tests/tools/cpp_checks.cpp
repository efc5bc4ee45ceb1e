/* wengert.hpp, as test_cpp.py builds it. Prints each check that fails. */
#include <algorithm>
#include <iostream>
#include <numeric>
#include <sstream>
#include <vector>
#include <wengert.hpp>

#ifdef WITH_EIGEN
#include <Eigen/Dense>
#endif

#define CHECK(condition) ((condition) || std::cout << "line " << __LINE__ << ": " #condition "\n")

namespace {

bool near(double a, double b, double tolerance) {
    return std::abs(a - b) <= tolerance * (1 + std::abs(b));
}

/* f is generic. Its var form must give double's value, on a tape and off it, and the slope of that.
 */
template <class F> bool agrees(F f, double at) {
    wgt::tape tape;
    const wgt::var x = tape.variable(at), y = f(x) + 0 * x;
    y.backward();
    return near(y.item(), f(at), 1e-13) && near(wgt::var(f(wgt::var(at))).item(), f(at), 1e-13) &&
           near(x.grad().item(), (f(at + 1e-6) - f(at - 1e-6)) / 2e-6, 1e-7);
}

template <class T> T written_for_double(const T &x) {
    std::vector<T> terms(3);
    T sum = 0.0;
    for (size_t i = 0; i < terms.size(); i++)
        terms[i] += T(2) * std::max(x, T(i)) / (i + 1);
    sum -= std::accumulate(terms.begin(), terms.end(), T{});
    sum *= -x, sum /= 2.0f;
    return sum >= 0 && x != 7 ? +sum : std::numeric_limits<T>::epsilon();
}

#define AGREES(expression, at)                                                                     \
    CHECK(agrees(                                                                                  \
        [](auto x) {                                                                               \
            using namespace std;                                                                   \
            return expression;                                                                     \
        },                                                                                         \
        at))

void check_functions() {
    AGREES(written_for_double(x), 1.3);
    AGREES(sin(x) + cos(x) * tan(x) - asin(x) / acos(x) + atan(x) + atan2(x, 2) + atan2(2, x), 0.3);
    AGREES(sinh(x) + cosh(x) * tanh(x) - asinh(x) / acosh(1 + x) + atanh(x) + hypot(x, 2), 0.3);
    AGREES(exp(x) + expm1(x) * exp2(x) - log(x) / log1p(x) + log2(x) * log10(x) + sqrt(x), 0.3);
    AGREES(pow(x, 3) + pow(2, x) * pow(x, x) + erf(x) / erfc(x) + lgamma(x) + fma(x, x, 1), 0.3);
    for (const double at : {-2.7, -1.2, 3.6}) {
        AGREES(abs(x) + 2 * fabs(x) + fmax(x, 1) * fmin(x, 2) + cbrt(x) + tgamma(x), at);
        AGREES(x * (floor(x) + 3 * ceil(x) + 9 * round(x) + 27 * trunc(x)), at);
        AGREES(fmod(x, 1.1) + fmod(5, x) + copysign(x, -1) + copysign(2, x), at);
        AGREES(x * (isfinite(x) + 2 * isnan(x) + 4 * isinf(x)), at);
    }
    wgt::tape tape;
    CHECK(log10(tape.variable(1000)) == 3 && log2(tape.variable(1 << 29)) == 29);
    CHECK(isinf(log10(tape.variable(0))) && copysign(tape.variable(2), -0.0) == -2);
    CHECK(isnan(tgamma(tape.variable(-1))) && tgamma(tape.variable(-0.0)) < 0);
}

template <class T> bool same(T got, T want) {
    if (std::isnan(want))
        return std::isnan(got);
    if (got == want)
        return std::signbit(got) == std::signbit(want);
    return std::abs(got / want - 1) <= 4 * std::numeric_limits<T>::epsilon();
}

/* f(x, y) is that of <cmath> at zeros, infinities, NaN and the ends of T's range. */
template <class T, class F> bool agrees_at_the_edges(wgt_type type, F f) {
    using limits = std::numeric_limits<T>;
    std::vector<T> edges{limits::quiet_NaN()};
    for (const T x : {T(0), 7 * limits::denorm_min(), limits::min(), T(0.5), T(64), limits::max(),
                      limits::infinity()})
        edges.insert(edges.end(), {x, -x});
    wgt::tape tape;
    const auto record = [&](T x) -> wgt::var {
        return wgt_tensor(tape.get(), type, WGT_SHAPE(1), &x, WGT_VARIABLE);
    };
    for (const T x : edges)
        for (const T y : edges)
            if (!same<T>(f(record(x), record(y)).item(), f(x, y)) ||
                !same<T>(f(wgt::var(x), wgt::var(y)).item(), f(x, y)))
                return false;
    return true;
}

#define AGREES_AT_THE_EDGES(expression)                                                            \
    do {                                                                                           \
        const auto f = [](auto x, [[maybe_unused]] auto y) {                                       \
            using namespace std;                                                                   \
            return expression;                                                                     \
        };                                                                                         \
        CHECK(agrees_at_the_edges<double>(WGT_FLOAT64, f));                                        \
        CHECK(agrees_at_the_edges<float>(WGT_FLOAT32, f));                                         \
    } while (0)

void check_edges() {
    AGREES_AT_THE_EDGES(log2(x));
    AGREES_AT_THE_EDGES(log10(x));
    AGREES_AT_THE_EDGES(cbrt(x));
    AGREES_AT_THE_EDGES(fmod(x, y));
    AGREES_AT_THE_EDGES(copysign(x, y));
    wgt::tape tape;
    for (int i = -100; i <= 100; i++)
        CHECK(cbrt(tape.variable(i * i * i)) == i);
    const wgt::var zero = tape.variable(0);
    CHECK(wgt::gradients(cbrt(zero), {zero})[0] == HUGE_VAL);
    CHECK(wgt::gradients(fmod(zero, 2), {zero})[0] == 1);
    CHECK(wgt::mod(-1e-200, 3e-200) == mod(tape.variable(-1e-200), 3e-200));
}

void check_guards() {
    wgt::tape tape;
    double number = 3;
    const wgt_var x = tape.variable(number), y = std::max(wgt::var(x), wgt::var(1)) * 2;
    wgt_plan *plan = wgt_compile(tape.get(), &x, 1, &y, 1, nullptr);
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, &number);
    number = 4;
    CHECK(wgt_plan_run(plan) == WGT_OK && wgt_plan_item(plan, 0) == 8);
    number = 0;
    CHECK(wgt_plan_run(plan) == WGT_ERROR_BRANCH);
    wgt_plan_free(plan);
}

template <class F> wgt_status thrown_by(F f) {
    try {
        f();
    } catch (const wgt::error &error) {
        return *error.what() ? error.status() : WGT_OK;
    }
    return WGT_OK;
}

void check_errors() {
    wgt::tape tape, other;
    const wgt::var x = tape.variable(1);
    CHECK(thrown_by([&] { x.grad(); }) == WGT_ERROR_ARGUMENT);
    tape.reset();
    CHECK(thrown_by([&] { x + 1; }) == WGT_ERROR_STALE);
    CHECK(thrown_by([&] { x.item(); }) == WGT_ERROR_STALE);
    tape.reset();
    CHECK(thrown_by([&] { tape.variable(1) * other.variable(1); }) == WGT_ERROR_ARGUMENT);
    CHECK(thrown_by([] { wgt::var(2).backward(); }) == WGT_ERROR_ARGUMENT);
    const wgt_options bad{};
    CHECK(thrown_by([&] { wgt::tape broken(&bad); }) == WGT_ERROR_ARGUMENT);
}

void check_tensors() {
    wgt::tape tape;
    const std::vector<float> numbers{1, 2, 3};
    const wgt::var x = wgt_tensor(tape.get(), WGT_FLOAT32, WGT_SHAPE(numbers.size(), 1),
                                  numbers.data(), WGT_VARIABLE);
    const wgt::var y = wgt_sum(x * x / 2, WGT_ALL_AXES);
    y.backward();
    std::ostringstream text;
    text << y << ' ' << wgt::var(wgt_at(x.grad(), 2));
    CHECK(text.str() == "7 3");
}

void check_lambdas() {
    wgt::tape tape;
    const std::vector<double> numbers{-1, 2, -3};
    const wgt::var a = tape.variable(2),
                   xs = wgt_tensor(tape.get(), WGT_FLOAT64, WGT_SHAPE(3), numbers.data(), WGT_DATA);
    wgt::vars state{0};
    const auto body = [&](wgt::scan_step &step) {
        const wgt::var x = step.xs[0]; /* none of these may record a guard */
        step.state[0] += a * where(wgt::greater(x, 0), x, copysign(cbrt(x * x * x), 1));
        step.ys = {fmod(step.state[0], 5) + tgamma(x * x) * 0};
    };
    const wgt::vars ys = wgt::scan(tape, 3, state, body, {xs}, 1);
    CHECK(near(state[0].item(), 12, 1e-14) &&
          near(wgt::gradients(state[0], {a})[0].item(), 6, 1e-14));
    CHECK(near(wgt::var(wgt_at(ys[0], 1)).item(), 1, 1e-14));

    state = {1};
    wgt::scan(tape, 99, state,
              [](wgt::scan_step &step) { step.stop = greater(step.state[0] *= 2, 20); });
    CHECK(state[0].item() == 32);

    const wgt::vars squares =
        wgt::vmap([&](const wgt::vars &x) { return wgt::vars{a * x[0] * x[0]}; }, {xs});
    CHECK(wgt::var(wgt_sum(squares[0], WGT_ALL_AXES)).item() == 28);
    const wgt::var r = wgt::root([&](wgt::var x) { return x * x - 2 * a; }, tape.constant(2));
    CHECK(wgt::gradients(r, {a})[0].item() == 0.5);
    CHECK(wgt::conjugate_gradients([&](wgt::var x) { return a * x; }, tape.constant(3)).item() ==
          1.5);
    const auto product = [](const wgt::vars &x) { return x[0] * x[1]; };
    wgt::checkpoint(product, {a, a}).backward();
    CHECK(a.grad().item() == 4);
}

void check_that_an_exception_in_a_function_leaves_the_tape_usable() {
    wgt::tape tape;
    wgt::vars state{tape.variable(1)};
    const auto branches = [](wgt::scan_step &step) { step.state[0] = step.state[0] > 0 ? 1 : 2; };
    CHECK(thrown_by([&] { wgt::scan(tape, 3, state, branches); }) == WGT_ERROR_UNSUPPORTED);
    tape.reset();
    int calls = 0;
    const auto throws_in_the_sweep = [&](const wgt::vars &x) {
        return calls++ ? throw std::range_error("mine") : 2 * x[0];
    };
    const wgt::var y = wgt::checkpoint(throws_in_the_sweep, {tape.variable(1)});
    CHECK(thrown_by([&] { y.backward(); }) == WGT_ERROR_VALUE);
    CHECK(std::strstr(wgt_tape_error(tape.get()), "mine"));
    tape.reset();
    const wgt::var x = tape.variable(3);
    (x * x).backward();
    CHECK(x.grad().item() == 6);
}

#ifdef WITH_EIGEN
template <class T> T with_eigen(const T &x) {
    using vector = Eigen::Matrix<T, 3, 1>;
    Eigen::Matrix<T, 3, 3> a;
    a << 4, x, 0, 1, 3 * x, x, 2, 0, 5;
    const vector v(x, 2, -1), turned = Eigen::Quaternion<T>(1, x, 2, 3).normalized() * v;
    const Eigen::Matrix<T, 3, 3> definite = a.transpose() * a + 2.0 * decltype(a)::Identity();
    return a.determinant() + (a.inverse() * v).norm() + v.cross(turned).dot(a.lu().solve(v)) +
           definite.llt().solve(v).sum() + a.array().sin().maxCoeff() +
           a.householderQr().solve(v)[0];
}
#endif

} // namespace

int main() {
    check_functions();
    check_edges();
    check_guards();
    check_errors();
    check_tensors();
    check_lambdas();
    check_that_an_exception_in_a_function_leaves_the_tape_usable();
#ifdef WITH_EIGEN
    AGREES(with_eigen(x), 0.7);
#endif
    std::cout << "done\n";
}
