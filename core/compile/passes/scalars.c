/* Two passes on scalar code. The first sorts independent ops by opcode, so that a sequence with one
 * opcode becomes one instruction with many repeats, which runs as a tight loop. The second reuses a
 * slot once its value has been read for the last time. Before them, each instruction has one
 * repeat, and a slot of its own for its result. */
#include "core/compile/compiler.h"

#include <string.h>

/* ---- Sorting ---- */

/* Sorting within a window keeps the ops near those that were recorded beside them. */
enum { WINDOW = 2048 };

/* One op, with its sort keys. Its depth is 0 if it reads no result from within the window, or else
 * 1 + the greatest depth of those it reads. So ops of equal depth are independent. */
enum { BY_OPCODE, BY_DEPTH }; /* the first key is 2 opcode + type */
typedef struct entry {
    uint16_t keys[2];
    uint32_t operands[1 + WGI_MAX_ARITY];
} entry;

typedef struct sorter {
    entry entries[2][WINDOW];
    uint16_t starts[WINDOW + 1];
    uint16_t *depths;             /* by slot: 1 + its writer's depth; 0 outside the window */
    const entry *last_guard;      /* in the window, or NULL */
    wgi_instruction *first, *end; /* of the step's new instructions, which overwrite the old */
} sorter;

/* A stable sort by keys[key], which is below `bound`, from entries[key] into the other array. */
static void counting_sort(sorter *sort, size_t count, size_t key, size_t bound) {
    const entry *from = sort->entries[key];
    memset(sort->starts, 0, (bound + 1) * sizeof *sort->starts);
    for (size_t i = 0; i < count; i++)
        sort->starts[from[i].keys[key] + 1]++;
    for (size_t i = 1; i < bound; i++)
        sort->starts[i] = (uint16_t)(sort->starts[i] + sort->starts[i - 1]);
    for (size_t i = 0; i < count; i++)
        sort->entries[!key][sort->starts[from[i].keys[key]]++] = from[i];
}

static void read_entry(sorter *sort, entry *to, const wgi_operation *op) {
    size_t depth = 0;
    to->operands[0] = *op->result;
    for (size_t i = 0; i < op->input_count; i++) {
        to->operands[1 + i] = op->inputs[i];
        depth = wgi_max(depth, sort->depths[op->inputs[i]]);
    }
    /* Guards keep their order, so that the first to fail is named. */
    if (wgi_is_guard(op->opcode)) {
        const entry *last = sort->last_guard;
        if (last)
            depth = wgi_max(depth, last->keys[BY_DEPTH] +
                                       (size_t)(last->keys[BY_OPCODE] / 2 != op->opcode));
        sort->last_guard = to;
    }
    sort->depths[*op->result] = (uint16_t)(depth + 1);
    to->keys[BY_OPCODE] = (uint16_t)(2 * op->opcode + op->type);
    to->keys[BY_DEPTH] = (uint16_t)depth;
}

/* Returns where the operands end. */
static uint32_t *write_entry(sorter *sort, const entry *from, uint32_t *operands) {
    const uint8_t opcode = (uint8_t)(from->keys[BY_OPCODE] / 2), type = from->keys[BY_OPCODE] % 2;
    if (sort->end == sort->first || sort->end[-1].opcode != opcode || sort->end[-1].type != type ||
        sort->end[-1].repeats == UINT16_MAX)
        *sort->end++ = (wgi_instruction){opcode, type, 0};
    sort->end[-1].repeats++;
    sort->depths[from->operands[0]] = 0;
    for (size_t i = 0; i <= wgi_opcodes[opcode].arity; i++)
        *operands++ = from->operands[i];
    return operands;
}

/* Returns whether the window was full. */
static bool sort_window(sorter *sort, wgi_cursor *at) {
    uint32_t *operands = at->operands;
    size_t count = 0;
    sort->last_guard = NULL;
    while (count < WINDOW && wgi_advance(at))
        read_entry(sort, &sort->entries[0][count++], &at->now);
    counting_sort(sort, count, BY_OPCODE, (size_t)2 * WGI_PROGRAM_OPCODES);
    counting_sort(sort, count, BY_DEPTH, count);
    for (size_t i = 0; i < count; i++)
        operands = write_entry(sort, &sort->entries[0][i], operands);
    return count == WINDOW;
}

void wgi_sort_scalars(wgi_compiler *compiler) {
    wgi_program *program = &compiler->program;
    sorter *sort =
        program->slot_count ? wgi_workspace_take_uncleared(&compiler->work, sizeof *sort) : NULL;
    uint16_t *depths = wgi_workspace_take(&compiler->work, program->slot_count * sizeof *depths);
    if (!sort || !depths)
        return;
    sort->depths = depths;
    sort->end = program->instructions;
    for (wgi_step *step = program->steps; step < program->steps + program->step_count; step++) {
        wgi_cursor at = wgi_start_of(program, step);
        sort->first = sort->end;
        while (step->kind == WGI_SCALARS && sort_window(sort, &at))
            continue;
        while (at.next < at.end)
            *sort->end++ = *at.next++;
        step->instructions = (size_t)(sort->first - program->instructions);
        step->instruction_count = (size_t)(sort->end - sort->first);
    }
    program->instruction_count = (size_t)(sort->end - program->instructions);
}

/* ---- Slots ---- */

typedef struct allocator {
    uint32_t *new_slots; /* by old slot: 1 + the new one, or 0 */
    uint32_t *free;
    size_t free_count;
    uint32_t count, pinned; /* slots below `pinned` hold literals or buffers, and stay taken */
} allocator;

static uint32_t new_slot(allocator *slots, uint32_t old) {
    if (!slots->new_slots[old])
        slots->new_slots[old] =
            1 + (slots->free_count ? slots->free[--slots->free_count] : slots->count++);
    return slots->new_slots[old] - 1;
}

/* Walks the code backward, so a value takes a slot at its last read, and frees it at its write. */
static void renumber_step(allocator *slots, const wgi_program *program, const wgi_step *step) {
    const wgi_instruction *code = program->instructions + step->instructions;
    uint32_t *operands = program->operands + step->operands;
    for (size_t i = 0; i < step->instruction_count; i++)
        operands += (size_t)code[i].repeats * (1U + wgi_opcodes[code[i].opcode].arity);
    for (size_t i = step->instruction_count; i--;)
        for (size_t left = code[i].repeats, arity = wgi_opcodes[code[i].opcode].arity; left--;) {
            operands -= 1 + arity;
            operands[0] = new_slot(slots, operands[0]);
            if (operands[0] >= slots->pinned)
                slots->free[slots->free_count++] = operands[0];
            for (size_t k = 1; k <= arity; k++)
                operands[k] = new_slot(slots, operands[k]);
        }
}

void wgi_reuse_slots(wgi_compiler *compiler) {
    wgi_program *program = &compiler->program;
    allocator slots = {0};
    slots.new_slots = wgi_workspace_take(&compiler->work, program->slot_count * sizeof(uint32_t));
    slots.free = wgi_workspace_take(&compiler->work, program->slot_count * sizeof(uint32_t));
    if (!slots.new_slots || !slots.free)
        return;
    for (uint32_t literal = 0; literal < program->literal_count; literal++)
        new_slot(&slots, literal);
    for (wgi_buffer *each = program->buffers; each < program->buffers + program->buffer_count;
         each++)
        if (each->home == WGI_IN_SLOT)
            each->number = new_slot(&slots, each->number);
    slots.pinned = slots.count;
    for (size_t i = program->step_count; i--;)
        if (program->steps[i].kind == WGI_SCALARS)
            renumber_step(&slots, program, &program->steps[i]);
    program->slot_count = slots.count;
}
