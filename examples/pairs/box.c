#include "examples/pairs/box.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

cells_box box_parse(const char *text)
{
    double n[9];
    int count = 0;
    const char *rest = text;
    for (char *end; count < 9; count++, rest = end + strspn(end, ", ")) {
        n[count] = strtod(rest, &end);
        if (end == rest || !isfinite(n[count]) || !strchr(", ", *end))
            break;
    }
    if (*rest || count == 0 || (count > 3 && count < 9))
        program_fail(
            "--box takes a cube's side, 2 or 3 lengths, or 3 vectors, such as 4,4,8; not `%s`",
            text);
    cells_box box = {0};
    for (int k = 0; k < 9; k++) {
        const int a = k / 3;
        const double length = count == 1 ? n[0] : a < count ? n[a] : 0;
        if (count < 9 && length < 0)
            program_fail("--box has the negative length %g", length);
        box.vectors[a][k % 3] = count == 9 ? n[k] : k % 3 == a ? length : 0;
        box.periodic[a] |= box.vectors[a][k % 3] != 0;
    }
    return box;
}

void box_parse_periodic(const char *text, bool periodic[3])
{
    memset(periodic, 0, sizeof(bool[3]));
    if (strcasecmp(text, "none") == 0)
        return;
    int axes = 0, flags = 0, others = 0;
    for (const char *c = text; *c; c++) {
        const int letter = tolower((unsigned char)*c);
        if (strchr("xyz", letter)) {
            periodic[letter - 'x'] = true;
            axes++;
        } else if (strchr("tf10", letter) && flags < 3) {
            periodic[flags++] = letter == 't' || letter == '1';
        } else {
            others += !strchr(", ", letter);
        }
    }
    if (others || (axes ? flags != 0 : flags != 3))
        program_fail("--periodic takes axes such as xy, flags such as TTF, or none; not `%s`",
                     text);
}

void box_report(const program *p, const cells_box *box)
{
    char vectors[9 * 32] = "", axes[4] = "";
    for (int k = 0, length = 0; k < 9; k++)
        length +=
            snprintf(vectors + length, 32, "%s%.17g", k ? "," : "", box->vectors[k / 3][k % 3]);
    for (int a = 0, length = 0; a < 3; a++)
        if (box->periodic[a])
            axes[length++] = "xyz"[a];
    program_report(p, "box", "%s", vectors);
    program_report(p, "periodic", "%s", *axes ? axes : "none");
}
