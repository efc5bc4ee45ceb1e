/* What the run has found out: why it did not learn, and which pair of a search did best. */
#include "tools/command/report/sections.h"
#include "tools/command/support/text.h"

/* A browser would break a line at an option's hyphens. */
static void put_sentence(FILE *page, const char *text) {
    while (*text) {
        char word[SENTENCE_SIZE];
        const size_t length = strcspn(text, " "), gap = strspn(text + length, " ");
        const bool is_option = strncmp(text, "--", 2) == 0;
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        fputs(is_option ? "<span>" : "", page);
        put_html(page, word);
        fprintf(page, "%s%s", is_option ? "</span>" : "", gap ? " " : "");
        text += length + gap;
    }
}

void put_diagnosis(FILE *page, const diagnosis *d) {
    if (d->causes.count == 0)
        return;
    fprintf(page, "<section id='diagnosis'><h2>%s</h2>\n",
            d->verdict[0] ? "Why it did not learn" : "What holds it back");
    if (d->verdict[0]) {
        fputs("<p>", page);
        put_html(page, d->verdict);
        fputs("</p>\n", page);
    }
    fputs("<ul>\n", page);
    for (size_t i = 0; i < d->causes.count; i++) {
        fputs("<li>", page);
        put_sentence(page, d->causes.sentences[i]);
        fputs("</li>\n", page);
    }
    fputs("</ul></section>\n", page);
}

static void put_trial(FILE *page, const trial *t, size_t position) {
    fprintf(page, "<tr><td>%zu</td><td>", position);
    put_html(page, t->rate);
    fputs("</td><td>", page);
    put_html(page, t->reg);
    if (t->ending == FINISHED)
        fprintf(page, "</td><td>%.1f%%</td><td>%.1f%%</td><td>%.4g</td></tr>\n",
                100 * t->result.accuracy, 100 * t->result.validation_accuracy,
                t->result.validation_loss);
    else
        fprintf(page, "</td><td colspan='3'>%s</td></tr>\n", ending_name(t->ending));
}

void put_ranking(FILE *page, const search *s) {
    if (s->tried == 0)
        return;
    fputs("<section id='search'><h2>Search</h2>\n<p>", page);
    if (s->stopped_by)
        fprintf(page, "It was stopped in pair %zu of %zu, so none was tested. ", s->tried,
                pair_count(s));
    fprintf(page,
            "The pairs are ranked by validation %s, and the rest of this page is on the first.",
            accuracy_name(&search_leader(s)->model->recipe));
    fputs("</p>\n<div class='scroll'><table><thead><tr><th>rank</th><th>lr</th><th>reg</th>"
          "<th>training</th><th>validation</th><th>val. loss</th></tr></thead><tbody>\n",
          page);
    for (size_t i = 0; i < s->tried; i++)
        put_trial(page, &s->ranking[i], i + 1);
    fputs("</tbody></table></div></section>\n", page);
}
