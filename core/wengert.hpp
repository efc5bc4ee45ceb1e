/* wengert for C++17: a number type with operators, over the C library.
 *
 * A template that was written for double works on wgt::var, if it calls the functions of <cmath>
 * without std::. A var is a value of a tape, or else a plain number, such as T(2). Comparing two
 * records a guard, as wgt_branch does. An error is thrown as wgt::error, and also sticks to the
 * tape until reset() or wgt_rewind. The rules of wengert.h hold, and its calls take and give vars.
 */
#ifndef WENGERT_HPP
#define WENGERT_HPP

#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <type_traits>

#include <wengert.h>

namespace wgt {

class error : public std::runtime_error {
  public:
    error(wgt_status code, const char *message) : std::runtime_error(message), status_(code) {}
    wgt_status status() const noexcept { return status_; }

  private:
    wgt_status status_;
};

[[noreturn]] inline void throw_error_of(const wgt_tape *owner) {
    throw error(wgt_tape_status(owner), wgt_tape_error(owner));
}

/* Throws the tape's error, if it has one. */
inline void check(const wgt_tape *owner) {
    if (wgt_tape_status(owner) != WGT_OK)
        throw_error_of(owner);
}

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
            throw_error_of(x.tape);
    }

    /* A plain number has no handle, so give it a tape with on(). */
    operator wgt_var() const {
        if (!handle_.tape)
            throw error(WGT_ERROR_ARGUMENT, "this wgt::var is a plain number, and on no tape");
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
    void backward() const {
        wgt_backward(*this);
        check(handle_.tape);
    }
    var grad() const { return wgt_grad(*this); }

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

    /* Whether it is not 0, with a guard. */
    explicit operator bool() const {
        if (!handle_.tape)
            return number() != 0;
        const bool holds = wgt_branch(handle_);
        check(handle_.tape);
        return holds;
    }

  private:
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

/* Owns a wgt_tape, which must outlive its vars. */
class tape {
  public:
    explicit tape(const wgt_options *options = nullptr)
        : tape_(wgt_tape_new(options), wgt_tape_free) {
        check(get());
    }

    var variable(double x) { return wgt_scalar(get(), x); }
    var constant(double x) { return wgt_constant(get(), x); }
    void reset() { wgt_tape_reset(get()); }
    wgt_tape *get() const noexcept { return tape_.get(); }

  private:
    std::unique_ptr<wgt_tape, void (*)(wgt_tape *)> tape_;
};

/* ---- Operators ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WGT_UNARY_(name, op, plain)                                                                \
    inline var name(const var &x) {                                                                \
        return var::apply(                                                                         \
            op, [](double a) { return plain; }, x);                                                \
    }
#define WGT_BINARY_(name, op, plain)                                                               \
    inline var name(const var &x, const var &y) {                                                  \
        return var::apply(                                                                         \
            op, [](double a, double b) { return plain; }, x, y);                                   \
    }
#define WGT_ARITHMETIC_(sign, op)                                                                  \
    WGT_BINARY_(operator sign, op, a sign b)                                                       \
    inline var &operator sign##=(var &x, const var &y) { return x = x sign y; }
#define WGT_COMPARISON_(sign, op)                                                                  \
    inline bool operator sign(const var &x, const var &y) {                                        \
        return static_cast<bool>(var::apply(                                                       \
            op, [](double a, double b) { return a sign b; }, x, y));                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WGT_ARITHMETIC_(+, wgt_add)
WGT_ARITHMETIC_(-, wgt_sub)
WGT_ARITHMETIC_(*, wgt_mul)
WGT_ARITHMETIC_(/, wgt_div)
WGT_UNARY_(operator-, wgt_neg, -a)
inline var operator+(const var &x) { return x; }

WGT_COMPARISON_(<, wgt_less)
WGT_COMPARISON_(<=, wgt_less_equal)
WGT_COMPARISON_(>, wgt_greater)
WGT_COMPARISON_(>=, wgt_greater_equal)
WGT_COMPARISON_(==, wgt_equal)
WGT_COMPARISON_(!=, wgt_not_equal)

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
WGT_BINARY_(mod, wgt_mod, std::fmod(a, b) + (std::fmod(a, b) * b < 0 ? b : 0))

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
/* The whole part is taken out first, so that a power of the base gives a whole number. */
inline var log_to_base(const var &x, double base, double most) {
    const var whole = fmin(fmax(round(log(x) / std::log(base)), -most), most);
    return whole + log(x / pow(base, whole)) / std::log(base);
}
inline var log2(const var &x) { return log_to_base(x, 2, 1000); }
inline var log10(const var &x) { return log_to_base(x, 10, 300); }
inline var fma(const var &x, const var &y, const var &z) { return x * y + z; }

/* These take a side by a guard. */
inline var cbrt(const var &x) { return x < 0 ? -pow(-x, 1.0 / 3) : pow(x, 1.0 / 3); }
inline bool signbit(const var &x) { return x < 0 || 1 / x < 0; }
inline var copysign(const var &x, const var &y) { return signbit(x) == signbit(y) ? x : -x; }
inline var fmod(const var &x, const var &y) { return mod(x, copysign(y, x)); }
inline var tgamma(const var &x) {
    if (x <= 0 && floor(x) == x) /* the poles */
        return x == 0 ? 1 / x : log(x);
    return mod(fmin(floor(x), 0), 2) ? -exp(lgamma(x)) : exp(lgamma(x));
}

inline bool isnan(const var &x) { return x != x; } /* NOLINT(misc-redundant-expression) */
inline bool isinf(const var &x) { return abs(x) == std::numeric_limits<double>::infinity(); }
inline bool isfinite(const var &x) { return abs(x) < std::numeric_limits<double>::infinity(); }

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
