/* Walks and shortens the list of pending assignments, which a rewind must do too. */
#include "core/tape/assign.h"

wgi_assignment_links wgi_links_at(const wgt_tape *tape, uint32_t link) {
    return *(const wgi_assignment_links *)wgi_node_at(tape, link - 1)->details->attr;
}

wgi_assignment wgi_assignment_at(const wgt_tape *tape, uint32_t link) {
    while (link && wgi_node_at(tape, link - 1)->flags & WGI_REPLACED)
        link = wgi_links_at(tape, link).earlier;
    if (!link)
        return (wgi_assignment){0};
    const wgi_details *details = wgi_node_at(tape, link - 1)->details;
    return (wgi_assignment){wgi_node_at(tape, details->in[1]), details, link,
                            wgi_links_at(tape, link).earlier};
}

void wgi_drop_assignments(wgt_tape *tape, uint32_t count) {
    while (tape->assignment > count) {
        const wgi_assignment_links links = wgi_links_at(tape, tape->assignment);
        const uint32_t target = wgi_node_at(tape, tape->assignment - 1)->details->in[1];
        if (links.replaced)
            wgi_node_at(tape, links.replaced - 1)->flags &= (uint16_t)~WGI_REPLACED;
        else
            wgi_node_at(tape, target)->flags &= (uint16_t)~WGI_ASSIGNED;
        wgi_node_at(tape, target)->details->assignment = links.replaced;
        tape->assignment = links.earlier;
        tape->after_failure = !wgi_ok(tape);
    }
    if (tape->compiled.assignment > tape->assignment)
        tape->compiled.assignment = tape->assignment;
}
