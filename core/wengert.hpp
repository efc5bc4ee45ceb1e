/* wengert for C++17: a number type with operators, over the C library.
 *
 * A template that was written for double works on wgt::var, if it calls the functions of <cmath>
 * without std::. A var is a value of a tape, or else a plain number, such as T(2). Comparing two
 * records a guard, as wgt_branch does. An error is thrown as wgt::error, and also sticks to the
 * tape until reset() or wgt_rewind. The rules of wengert.h hold, and a var converts to and from a
 * wgt_var. No exception may leave a callback of the C library, so use the forms for lambdas below.
 */
#ifndef WENGERT_HPP
#define WENGERT_HPP

#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include <wengert.h>

namespace wgt {

class error : public std::runtime_error {
  public:
    error(wgt_status code, const char *message) : std::runtime_error(message), status_(code) {}
    wgt_status status() const noexcept { return status_; }

  private:
    wgt_status status_;
};

/* Throws the tape's error, if it has one. */
inline void check(const wgt_tape *owner) {
    if (wgt_tape_status(owner) != WGT_OK)
        throw error(wgt_tape_status(owner), wgt_tape_error(owner));
}

namespace detail {
struct ops;

[[noreturn]] inline void refuse(const wgt_tape *owner) {
    if (owner)
        check(owner);
    throw error(WGT_ERROR_ARGUMENT, "this wgt_var was never set, or its tape could not be made");
}
} // namespace detail

class var {
  public:
    var() = default;
    template <class T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int> = 0>
    var(T given) {
        const auto number = static_cast<double>(given);
        std::memcpy(&handle_.id, &number, sizeof number);
    }

    var(wgt_var x) : handle_(x) {
        if (!x.id)
            detail::refuse(x.tape);
    }

    /* A plain number has no handle, so give it a tape with on(). */
    operator wgt_var() const {
        if (!handle_.tape)
            throw error(WGT_ERROR_ARGUMENT, "this wgt::var is a plain number, and on no tape; make "
                                            "it with tape.variable() or tape.constant()");
        return handle_;
    }

    wgt_var on(wgt_tape *owner) const {
        return handle_.tape ? handle_ : wgt_constant(owner, number());
    }

    /* item() is wgt_item, and peek() wgt_peek. */
    double item() const { return read(wgt_item); }
    double peek() const { return read(wgt_peek); }
    explicit operator double() const { return item(); }

    /* A result that is a plain number depends on nothing, and has no tape to sweep. */
    void backward() const { wgt_backward(*this), check(handle_.tape); }
    var grad() const { return wgt_grad(*this); }

    /* Whether it is not 0, with a guard. */
    explicit operator bool() const {
        if (!handle_.tape)
            return number() != 0;
        const bool holds = wgt_branch(handle_);
        check(handle_.tape);
        return holds;
    }

  private:
    friend detail::ops;

    double number() const {
        double result;
        std::memcpy(&result, &handle_.id, sizeof result);
        return result;
    }

    double read(double (*reader)(wgt_var)) const {
        if (!handle_.tape)
            return number();
        const double result = reader(handle_);
        check(handle_.tape);
        return result;
    }

    wgt_var handle_{}; /* without a tape, its id has the bits of the number */
};

using vars = std::vector<var>;

struct detail::ops {
    /* Records `op`, or for plain numbers calls `plain`. */
    template <class F> static var apply(wgt_var (*op)(wgt_var), F plain, const var &a) {
        return a.handle_.tape ? var(op(a.handle_)) : var(plain(a.number()));
    }

    template <class F>
    static var apply(wgt_var (*op)(wgt_var, wgt_var), F plain, const var &a, const var &b) {
        if (a.handle_.tape && b.handle_.tape)
            return op(a.handle_, b.handle_);
        if (a.handle_.tape || b.handle_.tape)
            return op(a.on(b.handle_.tape), b.on(a.handle_.tape));
        return plain(a.number(), b.number());
    }

    static wgt_tape *tape_of(const var &x) { return x.handle_.tape; }
};

/* Owns a wgt_tape, which must outlive its vars. */
class tape {
  public:
    explicit tape(const wgt_options *options = nullptr)
        : tape_(wgt_tape_new(options), wgt_tape_free) {
        check(get());
    }

    var variable(double x) { return wgt_scalar(get(), x); }
    var constant(double x) { return wgt_constant(get(), x); }
    void reset() { wgt_tape_reset(get()), check(get()); }
    wgt_tape *get() const noexcept { return tape_.get(); }

  private:
    std::unique_ptr<wgt_tape, void (*)(wgt_tape *)> tape_;
};

/* ---- Operators ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WGT_UNARY_(name, op, plain)                                                                \
    inline var name(const var &x) {                                                                \
        return detail::ops::apply(                                                                 \
            op, [](double a) { return plain; }, x);                                                \
    }
#define WGT_BINARY_(name, op, plain)                                                               \
    inline var name(const var &x, const var &y) {                                                  \
        return detail::ops::apply(                                                                 \
            op, [](double a, double b) { return plain; }, x, y);                                   \
    }
#define WGT_ARITHMETIC_(sign, op)                                                                  \
    WGT_BINARY_(operator sign, op, a sign b)                                                       \
    inline var &operator sign##=(var &x, const var &y) { return x = x sign y; }
#define WGT_COMPARISON_(sign, name)                                                                \
    WGT_BINARY_(name, wgt_##name, a sign b)                                                        \
    inline bool operator sign(const var &x, const var &y) { return static_cast<bool>(name(x, y)); }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WGT_ARITHMETIC_(+, wgt_add)
WGT_ARITHMETIC_(-, wgt_sub)
WGT_ARITHMETIC_(*, wgt_mul)
WGT_ARITHMETIC_(/, wgt_div)
WGT_UNARY_(operator-, wgt_neg, -a)
inline var operator+(const var &x) { return x; }

/* An operator gives a bool, with a guard. The function gives 1 or 0, with none, as for where(). */
WGT_COMPARISON_(<, less)
WGT_COMPARISON_(<=, less_equal)
WGT_COMPARISON_(>, greater)
WGT_COMPARISON_(>=, greater_equal)
WGT_COMPARISON_(==, equal)
WGT_COMPARISON_(!=, not_equal)

inline std::ostream &operator<<(std::ostream &stream, const var &x) { return stream << x.peek(); }

/* ---- <cmath> ---- */

#define WGT_CMATH_(name) WGT_UNARY_(name, wgt_##name, std::name(a))
WGT_CMATH_(abs)   WGT_CMATH_(sqrt)  WGT_CMATH_(floor) WGT_CMATH_(round)
WGT_CMATH_(exp)   WGT_CMATH_(expm1) WGT_CMATH_(log)   WGT_CMATH_(log1p)
WGT_CMATH_(sin)   WGT_CMATH_(cos)   WGT_CMATH_(tan)
WGT_CMATH_(asin)  WGT_CMATH_(acos)  WGT_CMATH_(atan)
WGT_CMATH_(sinh)  WGT_CMATH_(cosh)  WGT_CMATH_(tanh)
WGT_CMATH_(asinh) WGT_CMATH_(acosh) WGT_CMATH_(atanh)
WGT_CMATH_(erf)   WGT_CMATH_(erfc)  WGT_CMATH_(lgamma)

WGT_BINARY_(pow, wgt_pow, std::pow(a, b))
WGT_BINARY_(atan2, wgt_atan2, std::atan2(a, b))
WGT_BINARY_(hypot, wgt_hypot, std::hypot(a, b))

/* Unlike std::max and std::min, these record no guard, so a plan follows whichever is larger. A NaN
 * in either gives NaN. */
WGT_BINARY_(fmax, wgt_max, a != a || a > b ? a : b)
WGT_BINARY_(fmin, wgt_min, a != a || a < b ? a : b)

WGT_UNARY_(sign, wgt_sign, a > 0 ? 1 : a < 0 ? -1 : a)
WGT_BINARY_(mod, wgt_mod, (a = std::fmod(a, b)) == 0 ? 0 : (a < 0) != (b < 0) ? a + b : a)

#undef WGT_UNARY_
#undef WGT_BINARY_
#undef WGT_ARITHMETIC_
#undef WGT_COMPARISON_
#undef WGT_CMATH_

inline var fabs(const var &x) { return abs(x); }
/* clang-format on */
inline var ceil(const var &x) { return -floor(-x); }
inline var trunc(const var &x) { return sign(x) * floor(abs(x)); }
inline var exp2(const var &x) { return pow(2, x); }
inline var fma(const var &x, const var &y, const var &z) { return x * y + z; }

/* a where the condition is not 0, and b elsewhere. It records no guard. */
inline var where(const var &condition, const var &a, const var &b) {
    wgt_tape *const owner = detail::ops::tape_of(condition);
    return owner ? var(wgt_where(condition, a.on(owner), b.on(owner))) : condition ? a : b;
}

namespace detail {
/* Takes out the whole part, if x's type holds its power, so that log10(1000) is exactly 3. */
inline var log_to_base(const var &x, double base) {
    const var rounded = round(log(x) / std::log(base));
    const var whole = where(less(pow(base, abs(rounded)), HUGE_VAL), rounded, 0);
    return whole + log(x / pow(base, whole)) / std::log(base);
}

/* 1 or -1, also for a zero. */
inline var side_of(const var &x) { return 1 - 2 * fmax(less(x, 0), less(1 / x, 0)); }
} // namespace detail

inline var log2(const var &x) { return detail::log_to_base(x, 2); }
inline var log10(const var &x) { return detail::log_to_base(x, 10); }
inline var copysign(const var &x, const var &y) {
    return x * detail::side_of(x) * detail::side_of(y);
}
/* pow's 1/3 is rounded. A Newton step repairs that, except at 0 and infinity, where y = 2 y. */
inline var cbrt(const var &x) {
    const var y = detail::side_of(x) * pow(copysign(x, 1), 1.0 / 3);
    return where(equal(y, 2 * y), y, y - (y - x / y / y) / 3);
}
inline var fmod(const var &x, const var &y) {
    return detail::side_of(x) * mod(copysign(x, 1), abs(y));
}
inline var tgamma(const var &x) {
    const var at_pole = where(x, log(x), 1 / x), side = 1 - 2 * mod(fmin(floor(x), 0), 2);
    return where(less_equal(x, 0) * equal(floor(x), x), at_pole, side * exp(lgamma(x)));
}

/* These give a bool, and so record a guard. */
inline bool signbit(const var &x) { return detail::side_of(x) < 0; }
inline bool isnan(const var &x) { return x != x; } /* NOLINT(misc-redundant-expression) */
inline bool isinf(const var &x) { return abs(x) == HUGE_VAL; }
inline bool isfinite(const var &x) { return abs(x) < HUGE_VAL; }

/* ---- Calls that take lists and functions ----
 * Each is the C call of its name. An exception in `f` fails the tape, with its message. */

/* One step of scan(). `state` is to be replaced, `ys` to be filled, and `stop` may be set. */
struct scan_step {
    vars state, xs, ys;
    std::optional<var> stop;
};

namespace detail {
inline std::vector<wgt_var> handles(const vars &xs) { return {xs.begin(), xs.end()}; }

/* Runs the work of a callback, from which no exception may reach the library. */
template <class F> void shielded(wgt_tape *owner, F work) noexcept {
    try {
        work();
    } catch (const error &fault) {
        wgt_fail(owner, fault.status(), "%s", fault.what());
    } catch (const std::exception &fault) {
        wgt_fail(owner, WGT_ERROR_VALUE, "%s", fault.what());
    } catch (...) {
        wgt_fail(owner, WGT_ERROR_VALUE, "a callback has thrown an exception");
    }
}

inline void give(wgt_tape *owner, const vars &from, wgt_var *to, size_t count) {
    if (from.size() != count)
        throw error(WGT_ERROR_ARGUMENT, "a function gives more or fewer values than were named");
    for (size_t i = 0; i < count; i++)
        to[i] = from[i].on(owner);
}

/* The wgt_function for an F that takes `count` vars, or with a count of 0, one var. */
template <class F, size_t count = 0> wgt_var call(void *user, wgt_tape *owner, const wgt_var *x) {
    F &f = *static_cast<F *>(user);
    wgt_var y{owner, 0};
    if constexpr (count == 0)
        shielded(owner, [&] { y = var(f(var(*x))).on(owner); });
    else
        shielded(owner, [&] { y = var(f(vars(x, x + count))).on(owner); });
    return y;
}

template <class F> struct closure {
    F &f;
    size_t states, xs, ys;

    static void step(void *user, wgt_scan_step *c) {
        const closure &self = *static_cast<closure *>(user);
        shielded(c->tape, [&] {
            scan_step now{
                vars(c->state, c->state + self.states), vars(c->xs, c->xs + self.xs), {}, {}};
            self.f(now);
            give(c->tape, now.state, c->state, self.states);
            give(c->tape, now.ys, c->ys, self.ys);
            if (now.stop)
                c->stop = now.stop->on(c->tape);
        });
    }

    static void sample(void *user, wgt_tape *owner, const wgt_var *in, wgt_var *out) {
        const closure &self = *static_cast<closure *>(user);
        shielded(owner, [&] { give(owner, self.f(vars(in, in + self.xs)), out, self.ys); });
    }
};
} // namespace detail

inline vars gradients(const var &y, const vars &xs) {
    std::vector<wgt_var> out(xs.size());
    wgt_gradients(y, detail::handles(xs).data(), xs.size(), out.data());
    return {out.begin(), out.end()};
}

/* Runs f(scan_step &) from `state`, and leaves the last values there. Returns the stacked ys, of
 * which f gives `y_count`. Of the options, it sets the xs and the ys itself. */
template <class F>
vars scan(tape &owner, int64_t steps, vars &state, F f, const vars &xs = {}, size_t y_count = 0,
          wgt_scan_options options = {}) {
    std::vector<wgt_var> carried(state.size()), in = detail::handles(xs), out(y_count);
    detail::give(owner.get(), state, carried.data(), carried.size());
    options.size = sizeof options;
    options.xs = in.data(), options.x_count = in.size();
    options.ys = out.data(), options.y_count = out.size();
    detail::closure<F> body{f, state.size(), xs.size(), y_count};
    wgt_scan(owner.get(), body.step, &body, steps, carried.data(), carried.size(), &options);
    check(owner.get());
    state.assign(carried.begin(), carried.end());
    return {out.begin(), out.end()};
}

/* f takes the vars of one sample, and returns `y_count` vars. */
template <class F> vars vmap(F f, const vars &xs, size_t y_count = 1) {
    std::vector<wgt_var> out(y_count);
    detail::closure<F> each{f, 0, xs.size(), y_count};
    wgt_vmap(each.sample, &each, detail::handles(xs).data(), xs.size(), out.data(), y_count);
    return {out.begin(), out.end()};
}

/* In these, f takes one var and returns one. */
template <class F> var root(F f, const var &solution, const wgt_root_options *options = nullptr) {
    return wgt_root(detail::call<F>, &f, solution, options);
}

template <class F>
var conjugate_gradients(F f, const var &b, const wgt_cg_options *options = nullptr) {
    return wgt_conjugate_gradients(detail::call<F>, &f, b, options);
}

/* f takes `count` vars. Each sweep calls it again, so it must outlive the result. */
template <size_t count, class F> var checkpoint(F &f, const var (&xs)[count]) {
    void *const user = const_cast<void *>(static_cast<const void *>(&f));
    const std::vector<wgt_var> in(xs, xs + count);
    return wgt_checkpoint(detail::call<F, count>, user, in.data(), count);
}

} // namespace wgt

/* Those of double. Eigen reads them too. */
template <> class std::numeric_limits<wgt::var> : public std::numeric_limits<double> {
  public:
    static wgt::var min() noexcept { return numeric_limits<double>::min(); }
    static wgt::var max() noexcept { return numeric_limits<double>::max(); }
    static wgt::var lowest() noexcept { return numeric_limits<double>::lowest(); }
    static wgt::var epsilon() noexcept { return numeric_limits<double>::epsilon(); }
    static wgt::var infinity() noexcept { return numeric_limits<double>::infinity(); }
    static wgt::var quiet_NaN() noexcept { return numeric_limits<double>::quiet_NaN(); }
};

#endif
