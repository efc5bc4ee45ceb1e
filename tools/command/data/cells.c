#include "tools/command/data/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#ifdef HAVE_CSV
#include <csv.h>
#endif

#include "core/base/utf8.h"
#include "tools/command/data/words.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/files.h"

void cells_free(cells *c) {
    free(c->all_rows.data);
    free(c->starts.data);
    free(c->texts.data);
}

size_t count_in_column(const cells *c, size_t column, const char *text) {
    size_t count = 0;
    for (size_t i = 0; i < c->height; i++)
        count += strcasecmp(cell_in(c, &c->rows[i], column), text) == 0;
    return count;
}

#ifdef HAVE_CSV

enum { MOST_COLUMNS = 100000, SAMPLE_LINES = 200 };
static const double most_bytes = 2e9;

/* ---- Parsing ----------------------------------------------------------------------------- */

typedef struct parsing {
    cells *cells;
    cell_row row;
    uint32_t line; /* the last that libcsv was given */
    bool is_filled, has_memory;
} parsing;

static void take_cell(void *text, size_t length, void *user) {
    parsing *p = user;
    cells *c = p->cells;
    const uint32_t start = (uint32_t)c->texts.size;
    if (p->row.count++ == 0)
        p->row.first = (uint32_t)(c->starts.size / sizeof start);
    p->has_memory = p->has_memory && append(&c->starts, &start, sizeof start) &&
                    append(&c->texts, text, length + 1);
    if (!p->has_memory)
        return;
    tidy_word((char *)c->texts.data + start);
    p->is_filled |= c->texts.data[start] != '\0';
}

/* Also called for a blank line, which has no cells. */
static void take_row(int terminator, void *user) {
    (void)terminator;
    parsing *p = user;
    if (p->is_filled)
        p->has_memory = p->has_memory && append(&p->cells->all_rows, &p->row, sizeof p->row);
    p->cells->empty_rows += p->row.count > 0 && !p->is_filled;
    p->row = (cell_row){.line = p->line + 1}, p->is_filled = false;
}

static size_t line_length(const char *text) {
    const size_t length = strcspn(text, "\r\n");
    return length + (strncmp(text + length, "\r\n", 2) == 0 ? 2 : text[length] != '\0');
}

/* Feeds libcsv line by line, so that each row knows its line. Returns the line of the row with a
 * bad quote, or 0. */
static uint32_t parse(parsing *p, const char *text, uint32_t most_lines) {
    cells *c = p->cells;
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)c->separator);
    csv_set_blk_size(&parser, 1 << 20);
    c->all_rows.size = c->starts.size = c->texts.size = c->empty_rows = 0;
    p->row.line = 1;
    bool ok = true;
    for (size_t length; ok && p->has_memory && *text && p->line < most_lines; text += length) {
        length = line_length(text);
        p->line++;
        ok = csv_parse(&parser, text, length, take_cell, take_row, p) == length;
    }
    ok = ok && (*text || csv_fini(&parser, take_cell, take_row, p) == 0);
    if (p->has_memory && csv_error(&parser) == CSV_ENOMEM)
        p->has_memory = fail("out of memory");
    csv_free(&parser);
    c->rows = (const cell_row *)c->all_rows.data;
    c->height = c->all_rows.size / sizeof *c->rows;
    return ok ? 0 : p->row.line;
}

/* The commonest number of cells, of `least` or more, in the first rows; and how many have it. */
static size_t usual_count(const cells *c, size_t least, size_t *rows) {
    const size_t height = c->height < SAMPLE_LINES ? c->height : SAMPLE_LINES;
    size_t usual = 1;
    *rows = 0;
    for (size_t i = 0; i < height; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < height; j++)
            alike += c->rows[j].count == c->rows[i].count;
        if (c->rows[i].count >= least && alike >= *rows)
            usual = c->rows[i].count, *rows = alike;
    }
    return usual;
}

/* Chooses the separator that gives the most rows of one length. A tie goes to the earlier in the
 * list, which is less likely to occur within a cell. */
static bool choose_separator(cells *c, const char *text) {
    char best = ';'; /* for a single column, whose commas may be decimal */
    size_t most = 0;
    for (const char *each = "\t;,|"; *each; each++) {
        parsing p = {c, .has_memory = true};
        size_t rows;
        c->separator = *each;
        parse(&p, text, SAMPLE_LINES);
        if (!p.has_memory)
            return false;
        usual_count(c, 2, &rows);
        if (rows > most)
            best = *each, most = rows;
    }
    c->separator = best;
    return true;
}

/* ---- The table within the file ----------------------------------------------------------- */

/* The number of cells up to the last that is not empty. */
static size_t extent_of(const cells *c, const cell_row *row) {
    size_t extent = row->count;
    while (extent > 0 && !*cell_in(c, row, extent - 1))
        extent--;
    return extent;
}

/* A spreadsheet pads a title with empty cells. */
static bool is_title(const cells *c, const cell_row *row) {
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++)
        filled += *cell_in(c, row, i) != '\0';
    return row->count < c->width || 2 * filled <= c->width;
}

static bool find_table(cells *c) {
    size_t rows;
    const size_t usual = usual_count(c, c->separator == ';' ? 1 : 2, &rows);
    for (size_t i = 0; i < c->height; i++)
        if (c->rows[i].count == usual && extent_of(c, &c->rows[i]) > c->width)
            c->width = extent_of(c, &c->rows[i]);
    while (c->height > 0 && is_title(c, c->rows))
        c->rows++, c->height--, c->title_rows++;
    if (c->height == 0)
        return fail("%s holds no table", c->file);
    if (c->width > MOST_COLUMNS)
        return fail("%s has %zu columns, and the limit is %d", c->file, c->width, MOST_COLUMNS);
    for (const cell_row *row = c->rows; row < c->rows + c->height; row++)
        if (row->count < c->width || extent_of(c, row) > c->width)
            return fail("%s, line %" PRIu32 ": it has %" PRIu32 " cell%s, where most lines have "
                        "%zu; remove a line that is no sample, and quote a cell that holds the "
                        "separator",
                        c->file, row->line, row->count, row->count == 1 ? "" : "s", usual);
    return true;
}

static bool check_text(const char *file, const char *text, size_t size) {
    const char *fault = text + wgi_utf8_span(text);
    size_t line = 1;
    if (fault == text + size)
        return true;
    for (const char *at = text; at + strcspn(at, "\r\n") < fault; at += line_length(at))
        line++;
    return fail("%s, line %zu: it is not UTF-8 text; save the table as \"CSV UTF-8\"", file, line);
}

static bool parse_all(cells *c, const char *text) {
    parsing p = {c, .has_memory = true};
    const uint32_t bad_line = parse(&p, text, UINT32_MAX);
    return p.has_memory &&
           (!bad_line || fail("%s, line %" PRIu32 ": a quote is out of place, or never closed; put "
                              "the whole cell in quotes, double those within it, and put commas, "
                              "semicolons or tabs between cells",
                              c->file, bad_line));
}

bool read_cells(cells *c, const char *file) {
    *c = (cells){.file = file};
    bytes contents = {0};
    bool ok = append_file_up_to(&contents, file, most_bytes) && append(&contents, "", 1) &&
              check_text(file, (const char *)contents.data, contents.size - 1);
    const char *text = (const char *)contents.data;
    if (ok && strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    ok = ok && choose_separator(c, text) && parse_all(c, text);
    free(contents.data);
    return ok && find_table(c);
}

#else

bool read_cells(cells *c, const char *file) {
    *c = (cells){.file = file};
    return fail("%s is a table, and this build has no libcsv; install it (on Debian, libcsv-dev) "
                "and build again",
                file);
}

#endif
