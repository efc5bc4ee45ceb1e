/* Matches the names of weights against the patterns of groups. */
#include "models/optimizers/groups.h"

#include <math.h>

#include "core/base/sized.h"
#include "models/defaults.h"

/* A * stands for any run of characters. At a mismatch, the last * absorbs one more character and
 * the match is tried again from there. */
static bool matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*')
            after_star = ++pattern, resume = name;
        else if (*pattern == *name)
            pattern++, name++;
        else if (after_star)
            pattern = after_star, name = ++resume;
        else
            return false;
    }
    return !pattern[strspn(pattern, "*")];
}

/* The array's stride is the struct's `size` field, since the caller may have been compiled with
 * another version of the header. */
static const char *read_group(const wgt_optimizer *options, size_t index,
                              wgt_parameter_group *group) {
    const char *given = (const char *)options->groups + index * options->groups->size;
    return wgi_copy_sized(group, sizeof *group, given);
}

static const char *fault_in(const wgt_parameter_group *group, const wgt_optimizer *options,
                            const wgt_store *store) {
    if (!group->names)
        return "it has no names";
    if (!(group->rate_factor >= 0 && group->rate_factor < INFINITY && group->weight_decay >= 0 &&
          group->weight_decay < INFINITY))
        return "rate_factor and weight_decay must be finite and not negative";
    if (!group->frozen && group->weight_decay == 0 && or_default(options->weight_decay, 0) != 0)
        return "a weight_decay of 0 could mean none or the optimizer's; give WGT_ZERO or a number";
    if (!group->frozen && group->weight_decay == 0 && group->rate_factor == 0)
        return "it sets nothing; give frozen to hold the weights, or a rate_factor, which may be 1";
    for (size_t i = 0; i < wgt_store_count(store); i++)
        if (matches(group->names, wgt_store_name(store, i)))
            return NULL;
    return "no name in the store matches it; a * stands for any run of characters";
}

void wgi_check_groups(wgt_tape *tape, const wgt_optimizer *options, const wgt_store *store) {
    if (!options->groups != !options->group_count)
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "optimizer: give both groups and group_count, or neither");
    for (size_t i = 0;
         options->groups && i < options->group_count && wgt_tape_status(tape) == WGT_OK; i++) {
        wgt_parameter_group group;
        const char *fault = read_group(options, i, &group);
        if (!fault)
            fault = fault_in(&group, options, store);
        if (fault)
            wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: group %zu, \"%.100s\": %s", i,
                     group.names ? group.names : "", fault);
    }
}

static bool has_member(const wgt_optimizer *options, size_t index, const char *name,
                       wgt_parameter_group *group) {
    return !read_group(options, index, group) && group->names && matches(group->names, name);
}

/* Pattern A is narrower than B if B matches A's text: "a.*.bias" is narrower than "a.*". */
static bool has_narrower(const wgt_optimizer *options, const char *names, const char *name) {
    wgt_parameter_group other;
    for (size_t i = 0; i < options->group_count; i++)
        if (has_member(options, i, name, &other) && matches(names, other.names) &&
            !matches(other.names, names))
            return true;
    return false;
}

wgt_parameter_group wgi_group_of(const wgt_optimizer *options, wgt_var parameter) {
    wgt_parameter_group found = {.weight_decay = options->weight_decay}, group;
    const char *rival = NULL, *name = options->group_count ? wgt_node_name(parameter) : "";
    for (size_t i = 0; i < options->group_count && !found.frozen; i++)
        if (has_member(options, i, name, &group) && !has_narrower(options, group.names, name)) {
            rival = found.names;
            found = group;
        }
    if (rival && !found.frozen)
        wgt_fail(parameter.tape, WGT_ERROR_ARGUMENT,
                 "optimizer: \"%.100s\" is in both \"%.80s\" and \"%.80s\"; add a group for the "
                 "weights that they share",
                 name, rival, found.names);
    found.rate_factor = or_default(found.rate_factor, 1);
    found.weight_decay = or_default(found.weight_decay, 0);
    return found;
}
