/* Writes each step of a plan as a function. */
#include "core/plan/chain.h"
#include "core/plan/export/export.h"

/* A compiler's time grows faster than a function's length, so long scalar code is cut up. */
enum { MOST_STATEMENTS = 256 };

static void freeze_copy(wgi_source *source, const wgi_chain *chain) {
    if (chain->gemm || chain->link_count != 1 || chain->links->row != UINT8_MAX ||
        chain->links->from != chain->type)
        return;
    ptrdiff_t offset;
    const wgi_place *from = wgi_place_of(source, wgi_address_in(source, &chain->data[1]), &offset);
    wgi_place *to = wgi_place_of(source, chain->data[0], &offset);
    if (!from || !from->buffer.parameter)
        return;
    void *numbers = wgi_draft_take(&source->draft, to->buffer.size);
    if (!numbers)
        return;
    wgi_chain copy = *chain;
    copy.data = (void *[]){numbers, chain->data[1]};
    wgi_run_chain(&copy);
    wgi_make_constant(source, to, numbers);
    source->is_frozen[source->step] = true;
}

/* A convolution reorders its weights, which would take them from flash to RAM at each run. A plan
 * that trains keeps its parameters as they are, for other exports to share. */
void wgi_freeze_copies(wgi_source *source) {
    const wgt_plan *plan = source->plan;
    source->is_frozen = wgi_draft_take(&source->draft, plan->step_count * sizeof(bool));
    if (plan->update_count || source->options.parameters_of)
        return;
    for (source->step = 0; source->step < plan->step_count && wgi_source_ok(source); source->step++)
        if (plan->steps[source->step].run == wgi_run_chain)
            freeze_copy(source, plan->steps[source->step].work);
}

static void say_call(wgi_source *source, const wgi_call *planned) {
    wgi_arena *arena = &source->draft.arena;
    const size_t position = arena->position, count = planned->count;
    wgi_tensor *tensors = wgi_draft_take(&source->draft, (count + 1) * sizeof *tensors);
    if (!tensors)
        return;
    for (size_t i = 0; i <= count; i++) {
        const wgi_tensor *each = i < count ? &planned->in[i] : planned->out;
        tensors[i] = *each;
        tensors[i].data = wgi_address_in(source, &each->data);
    }
    const wgi_op *op = planned->op;
    const wgi_call call = {op, tensors, count, &tensors[count], .attr = planned->attr};
    source->type = call.out->type == WGT_FLOAT32 ? WGT_FLOAT32 : WGT_FLOAT64;
    if (op->kind == WGI_ELEMENTWISE)
        wgi_say_map(source, op->row, call.out, &call.in[0], &call.in[count - 1]);
    else if (op->kind == WGI_CAST)
        wgi_say_copy(source, call.out, &call.in[0]);
    else if (op->kind == WGI_MATMUL)
        wgi_say_matmul(source, &call);
    else if (op->kind == WGI_GUARD)
        wgi_say(source, "if (*%p %s 0)\n    %!\n", &call.in[0],
                *(const bool *)call.attr ? "==" : "!=", WGT_ERROR_BRANCH);
    else if (op->say)
        op->say(source, &call);
    else
        wgt_fail(source->draft.tape, WGT_ERROR_UNSUPPORTED,
                 "the op \"%s\" cannot be exported, as the library does not have its source",
                 op->name);
    wgi_arena_back_to(arena, position);
}

static void define_slot(wgi_source *source, size_t slot) {
    if (!source->slots[slot])
        source->slots[slot] = (uint32_t)++source->slot_count;
}

static void say_move(wgi_source *source, const wgi_move *move) {
    const wgt_type type = wgi_type_at(source, move->to);
    const wgt_shape shape = WGT_SHAPE((int64_t)(move->size / wgi_width(type)));
    const wgi_tensor to = wgi_dense(type, &shape, move->to);
    const wgi_tensor from = wgi_dense(type, &shape, wgi_address_in(source, &move->from));
    ptrdiff_t offset;
    if (move->size && !wgi_place_of(source, move->to, &offset))
        define_slot(source, (size_t)((double *)move->to - source->plan->slots));
    wgi_say_copy(source, &to, &from);
}

/* A place within scalar code. */
typedef struct cursor {
    size_t run, taken, instruction;
} cursor;

static void say_scalars(wgi_source *source, const wgi_scalar_code *job, cursor *at) {
    source->type = WGT_FLOAT64;
    for (size_t said = 0; said < MOST_STATEMENTS && at->run < job->run_count; said++) {
        const wgi_instruction *code = &job->code[at->instruction++];
        const wgi_run *run = &job->runs[at->run];
        define_slot(source, code->out);
        wgi_say_slot(source, code->out);
        wgi_say(source, " = ");
        wgi_say_formula(source, run->row);
        for (size_t i = 0; i < job->rows[run->row].arity; i++) {
            wgi_say(source, i ? ", " : "(");
            wgi_say_slot(source, i ? code->b : code->a);
        }
        wgi_say(source, ");\n");
        if (++at->taken == run->count)
            at->run++, at->taken = 0;
    }
}

static void say_body(wgi_source *source, const wgi_step *step, cursor *at) {
    if (step->run == wgi_run_call)
        say_call(source, step->work);
    else if (step->run == wgi_run_chain)
        wgi_say_chain(source, step->work);
    else if (step->run == wgi_run_move)
        say_move(source, step->work);
    else
        say_scalars(source, step->work, at);
}

/* Finds which inputs a body reads and whether it can fail, and returns where it ends. */
static cursor rehearse(wgi_source *source, const wgi_step *step, cursor at) {
    FILE *stream = source->stream;
    for (size_t i = 0; i < source->plan->input_count; i++)
        source->inputs[i].is_used = false;
    source->can_fail = false;
    source->stream = NULL;
    say_body(source, step, &at);
    source->stream = stream;
    return at;
}

static void say_head(wgi_source *source, size_t part, bool with_types) {
    size_t count = 0;
    wgi_say(source, part ? "step_%z_%z(" : "step_%z(", source->step, part);
    for (size_t i = 0; i < source->plan->input_count; i++) {
        const wgi_place *input = &source->inputs[i];
        if (!input->is_used)
            continue;
        wgi_say(source, count++ ? ", " : "");
        wgi_say(source, with_types ? "const %s *" : "", wgi_c_type(input->buffer.type));
        wgi_say(source, "%s", input->name.text);
    }
    wgi_say(source, with_types && !count ? "void)" : ")");
}

static void say_function(wgi_source *source, const wgi_step *step, size_t part, cursor at) {
    wgi_say(source, part ? "\n" : "\n/* %s */\n", step->label);
    wgi_say(source, source->can_fail ? "static int " : "static void ");
    say_head(source, part, true);
    wgi_say(source, " {\n");
    say_body(source, step, &at);
    wgi_say(source, source->can_fail ? "return 0;\n}\n" : "}\n");
}

static void say_use(wgi_source *source, size_t part) {
    wgi_say(source, source->can_fail ? "if ((status = " : "");
    say_head(source, part, false);
    wgi_say(source, source->can_fail ? ") != 0)\n    return status;\n" : ";\n");
}

void wgi_say_steps(wgi_source *source, bool as_calls) {
    const wgt_plan *plan = source->plan;
    for (source->step = 0; source->step < plan->step_count && wgi_source_ok(source);
         source->step++) {
        const wgi_step *step = &plan->steps[source->step];
        const wgi_scalar_code *code = step->run == wgi_run_scalars ? step->work : NULL;
        cursor at = {0};
        if (source->is_frozen[source->step])
            continue;
        for (size_t part = 0; !part || (code && at.run < code->run_count); part++) {
            const cursor end = rehearse(source, step, at);
            if (as_calls)
                say_use(source, part);
            else if (source->stream)
                say_function(source, step, part, at);
            at = end;
        }
    }
}
