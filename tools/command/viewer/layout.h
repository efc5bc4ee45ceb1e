/* Has Graphviz lay out the inside of each box, with the boxes inside it closed. All items are
 * squares of one size here. The page stretches that layout to fit what it draws. */
#ifndef TOOLS_COMMAND_VIEWER_LAYOUT_H
#define TOOLS_COMMAND_VIEWER_LAYOUT_H

#include "tools/command/viewer/boxes.h"

/* Appends the output of `dot -Tplain`, and a NUL: one graph for each box on the page, in the order
 * of the items. Item 7 is the node "n7". An edge from another box enters at "i7", where 7 is the
 * outermost item that holds its start and not its end. The edges from item 7 leave at "o7". */
bool lay_out(const boxes *b, const trace *t, bytes *layout);

#endif
